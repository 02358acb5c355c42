import weakref


class Item:
    pass


# Runs of values that have no count are copied and dropped without being looked at.
for filler in [None, 0, 1.5, 1e300, True, "text"]:
    item = Item()
    alive = weakref.ref(item)
    items = [item] + [filler] * 20
    copies = [items * 3, list(items), tuple(items), items + items, tuple(items) * 2, items[:18]]
    copies.append(copies[2] + copies[2])
    items *= 2
    print([len(it) for it in copies], [it.count(item) for it in copies], items.count(filler))
    del item, items
    while copies:
        assert alive() is not None
        copies.pop()
    print(alive())

print([1, 2] * 0, [1, 2] * -1, [] * 5, [1, 2, 3] * 3, (1,) * 3, ([1, 2, 3] * 50_000)[-4:])
pair = (1, 2)
print([(tuple(pair) is pair, list(pair), tuple([n])) for n in range(4)][-1])
print([number in range(10, -5, -3) for number in (11, 10, 9, -2, -5)], 6 in range(0, 7, 3))
