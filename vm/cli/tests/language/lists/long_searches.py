# Items are compared in runs, for as long as that runs no Python code.
import bisect
import heapq


class Meddler:
    def __init__(self, victim):
        self.victim = victim

    def __eq__(self, other):
        self.victim.clear()
        return False


nan = float("nan")
for size in (3, 4, 5, 4096, 4097):
    numbers = [7] * size
    for last, wanted in ((2, 2.0), (-0.0, 0.0), (nan, nan), (nan, float("nan")), (None, ())):
        items = [*numbers, last]
        print(int(wanted in items), items.count(wanted), int(items == [*numbers, wanted]), end="; ")
    print([*numbers, 1] < [*numbers, 1.5], (*numbers, "b") > (*numbers, "a"), numbers < [*numbers, 0])

items = list(range(9))
items[4] = Meddler(items)
print(8 in items, items)
items = list(range(9))
items[4] = Meddler(items)
print(items == list(range(9)), items.count(1), None in [0, "", (), [], {}, 0.0, False])


class Weight(int):
    def __lt__(self, other):
        return int(self) < int(other)


# Part of each path through the heap needs a call.
weights = [Weight(at * 7 % 23) if at % 4 == 0 else at * 7 % 23 for at in range(23)]
heapq.heapify(weights)
ordered = [heapq.heappop(weights) for _ in range(23)]
print(ordered == list(range(23)), bisect.bisect(ordered, 11), bisect.bisect_left([1.0, 2.0], nan))
print(any(at > 90 for at in range(99)), all(it for it in (True, 1, True, "", True)))

for span in (slice(None, None, 3), slice(7, 1, -2), slice(5, 2, 4), slice(1, None, 2**63 - 1)):
    items = list(range(9))
    del items[span]
    print(items)
