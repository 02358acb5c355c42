# A table changes its layout as it passes 16 entries, and when it gets a key that is neither a small int
# nor a string. Each operation is mirrored on a list of pairs.
from collections import OrderedDict

KEYS = {
    "close ints": list(range(-2, 30)),
    "ints that differ in high bits": [at << 40 for at in range(30)],
    "strings": [f"key{at}" for at in range(30)],
    "mixed": [*range(9), *"abcdefghi", (1, 2), 2.5, None, b"x", frozenset([1]), 2**70],
}

for name, keys in KEYS.items():
    for count in (4, len(keys)):
        table, pairs, state = OrderedDict(), [], 1
        for turn in range(160):
            state = state * 48271 % 2147483647
            key = keys[-1 - state % count]
            place = next((at for at, pair in enumerate(pairs) if pair[0] == key), None)
            assert (key in table) == (place is not None)
            if place is None:
                table[key] = turn
                pairs.append((key, turn))
            elif turn % 5 == 0:
                assert table.pop(key) == pairs.pop(place)[1]
            elif turn % 5 == 1:
                assert table.popitem() == pairs.pop()
            else:
                table.move_to_end(key, last=turn % 2)
                pair = pairs.pop(place)
                pairs.insert(len(pairs) if turn % 2 else 0, pair)
        plain = dict(pairs)
        assert list(table.items()) == list(plain.copy().items()) == list(table.copy().items()) == pairs
        print(name, len(table), list(plain.values())[-3:])

# Equal keys of other types are found in a table that stores no hashes.
numbers = dict.fromkeys(range(40), "found")
print(numbers[1.0], numbers[True], numbers.get(2**61 - 1), numbers.pop(39.0), len(numbers))

# Moving an entry is noticed, though the table may be rebuilt to the same extent.
for size in (5, 10, 20):
    table = OrderedDict.fromkeys(range(size))
    try:
        for key in table:
            table.move_to_end(key)
    except RuntimeError as error:
        print(error)

pairs = zip([1, 2, [], 4], "abcd")
try:
    dict(pairs)
except TypeError:
    print(list(pairs), list(enumerate(zip("ab", "cd"))), list(enumerate({1: 2}.items())))

# Dicts are compared side by side for as long as their keys are in the same places.
left, right = dict.fromkeys("abcde", 1), dict.fromkeys("abcde", 1.0)
del left["b"], right["b"]
print(left == right, left == {**right, "e": 2}, left == dict.fromkeys("acex", 1), left == dict.fromkeys("aecd", 1))
