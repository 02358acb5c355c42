left, right = {1: [1], 2: "b", 3: "c"}, {1: [1], 2: "x"}
print(left.keys() & right.keys(), left.keys() - [1], [7] | right.keys())
print(sorted(left.items() ^ right.items()), (1, [1]) in left.items())
print(right.keys() < left.keys(), right.keys() == {1, 2}, list(reversed(left.items())))
print(left.values().mapping, left | right, dict.fromkeys("ab"))

for pairs in ([1], ["abc"]):
    try:
        dict(pairs)
    except (TypeError, ValueError) as error:
        print(repr(error), getattr(error, "__notes__", None))
