# From its second turn on, an optimized loop assumes what the first has found out.
import math
import sys

HOT = 13_000


class Body:
    def __init__(self):
        self.mass = 2.0


class Ghost:
    mass = property(lambda self: 100)


class Meddler:
    def __init__(self, act):
        self.act = act

    def __radd__(self, other):
        self.act(sys._getframe(1))
        return other


def accumulate(body, terms):
    total = part = 0.0
    for term in terms:
        part = body.mass * 0.5
        total = total * 1.0 + part + term
    return total, part


def change_class(frame):
    frame.f_locals["body"].__class__ = Ghost


def change_total(frame):
    print("saw", frame.f_locals["total"], frame.f_locals["part"])
    frame.f_locals["body"] = Ghost()


for last in (Meddler(change_class), Meddler(change_total), 1e-300, 1e300, math.nan, 7):
    print(accumulate(Body(), [0.25] * HOT + [last, 0.25, 0.25]))


def keeps_one_nan(count):
    a = b = 1.0
    for turn in range(count):
        a = (math.inf if turn == count - 1 else 1.0) * 0.0
        b = a
    return [a] == [b], a == b


print(keeps_one_nan(HOT))


def ends_a_shared_iterator():
    for _ in range(HOT):
        items = [1, 2]
        iterator = iter(items)
        for _ in iterator:
            pass
        items.append(3)
    return list(iterator)


print(ends_a_shared_iterator())


def changes_what_it_walks(items, change):
    seen = 0
    for item in items:
        seen += 1
        if item == HOT:
            change(items)
    return seen


print(changes_what_it_walks(list(range(HOT + 9)), list.clear))
print(changes_what_it_walks(list(range(HOT + 9)), lambda items: items.append(0)))
try:
    changes_what_it_walks(set(range(HOT + 9)), set.pop)
except RuntimeError as error:
    print(error)


def updates(places, term):
    for turn in range(HOT):
        places[0] += term if turn == HOT - 1 else 1
        places[1] -= (term if turn == HOT - 1 else 1) * 0.5
    return places


print(updates([0, 0.0], 2**62), updates([0, 0.0], 0.5), updates([0.5, 1], True))


def roots(last):
    for turn in range(HOT):
        root = math.sqrt(last if turn == HOT - 1 else turn * 1.0)
    return root


print([roots(it) for it in (9, -0.0, math.inf, 1e-300)])
try:
    roots(-1.0)
except ValueError as error:
    print(error)


def count_leaves(depth, leaf):
    if depth == 0:
        return leaf + 0
    return count_leaves(depth - 1, leaf) + count_leaves(depth - 1, leaf)


print(count_leaves(16, 1), count_leaves(3, 0.5), count_leaves(2, 2**62))
try:
    count_leaves(2, None)
except TypeError as error:
    import traceback

    print([frame.f_locals.get("depth") for frame, _ in traceback.walk_tb(error.__traceback__)])


SPENT = iter([])


def walks_a_constant_iterator():
    def count():
        for _ in SPENT:
            return 1
        return 0

    total = 0
    for _ in range(HOT):
        total += count()
    return total


print(walks_a_constant_iterator())
