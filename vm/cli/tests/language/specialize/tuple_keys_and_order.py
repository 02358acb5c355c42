# Warm comparisons and lookups of tuples and strings agree with cold ones.
nan = float("nan")


class Reversed(int):
    def __lt__(self, other):
        return int(self) > other


def orders(left, right):
    try:
        return [left < right, left <= right, 1 if left > right else 0, 0 if not left >= right else 1]
    except TypeError as error:
        return str(error)


for _ in range(3):
    orders((1, "a"), (1, "b"))
pairs = [
    ((1, "a"), (1, "b")), ((1, 2), (1, 2)), ((1,), (1, 0)), ((), ()), ((0.0, 1), (-0.0, 0)),
    ((1, 2), (1.0, 3)), ((nan, 1), (nan, 2)), ((nan,), (float("nan"),)), ((None, 1), (None, 2)),
    ((None,), (1,)), (((1, 2), 3), ((1, 3), 0)), ((Reversed(1),), (2,)), ((2**70,), (2.0**70, 0)),
    ((True, b"a"), (1, b"b")), ("abc", "abd"), ("b", "ab"), ("", "a"), ("é", "z"), ("a", 1),
    (nan, 1.0), (2**70, 2**71),
]
for left, right in pairs:
    print(orders(left, right))

table = {}
for key in [(1, 2), (1, 2), (1.0, 2), (True, 2), ("a", None), ((1, 2), 3), ((1, 2), 3), (-1, -2),
            (-2, -1), (nan,), (nan,), tuple(range(20)), tuple(range(20)), (Reversed(1), 2)]:
    key = (*key,)
    table[key] = table.get(key, 0) + 1
print(list(table.values()), [hash((n, 2.5, (n,))) for n in (-1, 2**61)])
for key in [(1, 2), (1, 2), (1, [])]:
    try:
        print(key in table)
    except TypeError as error:
        print(error)
