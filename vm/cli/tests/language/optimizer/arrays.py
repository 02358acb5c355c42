# The second tier reads and writes the items of an array in place.
from array import array
from collections import deque

HOT = 13_000


class Doubling(bytearray):
    def __getitem__(self, index):
        return 2 * super().__getitem__(index)


def exchange(jobs):
    for items, index, value in jobs:
        old = items[index]
        items[index] = value
    return old


def after_warming(plain, *job):
    exchange.__code__ = exchange.__code__.replace()
    try:
        print(exchange([(plain, 1, 7)] * HOT + [job]), list(job[0]))
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        print(type(error).__name__, error)


for code in "Biqld":
    plain = array(code, [1, 2, 3])
    for index, value in [(-1, 9), (3, 0), (-4, 0), (True, 256), (0, -1), (0, 2**31), (0, 2**63), (0, 0.5), (0, True), (0, None)]:
        after_warming(plain, array(code, [4, 5, 6]), index, value)
    for other in "bIqfd":
        after_warming(plain, array(other, [4, 5, 6]), 2, 1)
after_warming(array("q", [1, 2]), array("q", [2**63 - 1]), 0, -(2**62))
after_warming(array("d", [1, 2]), array("d", [float("nan")]), 0, 1e300)
after_warming(array("d", [1, 2]), array("d", [1e-300]), 0, 2**62 - 1)

queue = bytearray(range(10))
del queue[:3]
for items, index, value in [(queue, 0, 255), (queue, -7, 256), (queue, 7, 0), (Doubling(b"ab"), 0, 1)]:
    after_warming(bytearray(3), items, index, value)


def drain(queue):
    total = 0
    while queue:
        total += len(queue) + queue.pop()
    return total


class Endless(deque):
    def __bool__(self):
        return True


for make in [deque, bytearray, lambda items: array("i", items)]:
    print(drain(make([1] * 2 * HOT)))
try:
    drain(Endless([1]))
except IndexError as error:
    print(error)
