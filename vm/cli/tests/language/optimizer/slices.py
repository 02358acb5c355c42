# A slice that is only stored in another slice is never made.
HOT = 13_000


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("freed", self.name, "from", [getattr(item, "name", item) for item in watched])


def copy(jobs):
    for target, start, source, first, count in jobs:
        target[start : start + count] = source.pop()[first : first + count]


def flip(jobs):
    for target, start, source, last, count in jobs:
        target[start : start + count] = source[last : last - count : -1]


def after_warming(function, plain, job):
    function.__code__ = function.__code__.replace()
    try:
        function([plain() for _ in range(HOT)] + [job])
    except TypeError as error:
        print(error)
    print([getattr(item, "name", item) for item in job[0]])


kept = list(range(8))


def check_copy(target, start, source, first, count):
    holder = [source]
    del source
    after_warming(copy, lambda: ([0] * 8, 1, [kept], 2, 3), (target, start, holder, first, count))


for start, first, count in [(0, 1, 4), (1, 0, 4), (2, 2, 0), (6, 0, 4), (0, 6, 4), (-3, -4, 2)]:
    same = list(range(8))
    check_copy(same, start, same, first, count)
    check_copy(list("abcdefgh"), start, kept, first, count)
check_copy([0] * 4, 1, (7, 8, 9), 0, 2)
check_copy([0] * 4, 1, "xyz", 0, 2)
check_copy([0] * 4, 1, kept, 0.5, 2)

watched = [Noisy("a"), Noisy("b"), Noisy("c")]
check_copy(watched, 0, kept, 0, 3)
# The source dies before the store.
check_copy(watched, 0, [Noisy("unused"), 8, 9], 1, 2)
# Only an item that is replaced holds the source.
nested = [[4, 5], 6]
check_copy(nested, 0, nested[0], 0, 2)

for start, last, count in [(1, 4, 4), (2, 4, 4), (0, 7, 3), (0, 3, 4), (3, 3, 1)]:
    same = list(range(8))
    after_warming(flip, lambda: (kept, 1, kept, 3, 3), (same, start, same, last, count))
