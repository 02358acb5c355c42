def dot(left, right):
    return sum(a * b for a, b in zip(left, right))  # noqa: B905


def has_larger(items, bound):
    return any(item > bound for item in items)


def has_effect(items, log):
    return list(log.append(item) for item in items)


for n in range(30):
    dot([1.0, 2.0, 3.0], (0.5, 1.5, 2.5))
    has_larger([1, 2, 3], n % 4)
    has_effect([1, 2, 3], [])

SHOWN = [dot, has_larger, has_effect]
