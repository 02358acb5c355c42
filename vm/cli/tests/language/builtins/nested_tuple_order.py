# Tuples inside tuples are ordered by their items too.
import heapq

NAN = float("nan")
entries = [(1, (2, 3)), (1, (2,)), (1, (2, 3), 0), (0, ("b", 1)), (0, ("a", 2.5)), (1, (2, 2.5))]
heapq.heapify(entries)
print([heapq.heappop(entries) for _ in range(6)])
print((1, (NAN,)) <= (1, (NAN,)), (1, (NAN,)) <= (1, (float("nan"),)), (((1,),),) < (((2,),),))
print((1, (None, 1)) < (1, (None, 2)), (1, (1,)) == (1, [1]))
try:
    (1, (1,)) < (1, ("a",))
except TypeError as error:
    print(error)
