import bisect
import heapq

items = [(7 * n) % 11 for n in range(11)]
heapq.heapify(items)
print(items, heapq.heappushpop(items, 4), heapq.heapreplace(items, 12), items)
heapq.heapify_max(items)
print([heapq.heappop_max(items) for _ in range(4)], items)


class Meddler:
    def __lt__(self, other):
        heap.clear()
        return True


heap = [Meddler()]
try:
    heapq.heappush(heap, Meddler())
except RuntimeError as error:
    print(error)

words = ["a", "bb", "cc", "ddd"]
bisect.insort_left(words, "zz", key=len)
print(words, bisect.bisect(words, 2, key=len), bisect.bisect_left(range(0, 100, 5), 33, 2, 50 // 5))
