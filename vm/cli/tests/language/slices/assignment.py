# Assigning to and deleting slices of a list, also from the list itself.
def changed(start, stop, step, value):
    items = list(range(6))
    try:
        if value is None:
            del items[start:stop:step]
        else:
            items[start:stop:step] = items if value == "self" else value
    except (ValueError, TypeError) as error:
        return error
    return items


for value in None, "self", [], "xyz", iter((7, 8)), 5:
    for bounds in (1, 3, None), (4, 2, None), (None, None, 2), (None, None, -1), (9, None, 1):
        print(changed(*bounds, value))

items, n = [0, 1, 2, 3], 2
items[:n] += [9]
items[n:], items[:n] = items[:n], items[n:]
print(items)
