# A warm `remove` compares as a cold one does.
class Anything:
    def __eq__(self, other):
        print("asked about", other)
        return True


def without(items, item):
    try:
        items.remove(item)
    except ValueError:
        return "absent"
    return items


for _ in range(20):
    without([1, 2, 3], 2)
print(without([0, True, 1], 1), without([1.0, 1], 1), without(["a", "bc"], "b" + "c"))
print(without([], 1), without([1], 2), len(without(list(range(100)), 99)))
print(without([0, Anything(), 5], 5))
