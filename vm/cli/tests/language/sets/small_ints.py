# A set knows which small ints it has without probing. Other keys can be equal to those.
import gc
from fractions import Fraction

EDGES = [-33, -32, -31, -2, -1, 0, 1, 31, 32, 63, 64, 95, 96, 2**62, -(2**62)]


def has(keys):
    for _ in range(10):
        found = [number for number in EDGES if number in keys]
    return found


for number in EDGES:
    keys = {number, 5}
    print(has(keys), min(keys), max(keys), {number} <= keys, keys <= {5}, keys - {5}, keys & {number})
    keys.remove(number)
    print(has(keys), has(keys.copy()), min(keys), {5} <= keys, keys <= {5}, keys.pop(), has(keys))

for equal in [True, 1.0, Fraction(1), 1 + 0j]:
    keys = {equal, 0}
    print(has(keys), {1} <= keys, keys <= {0, 1}, {0, 1, 2} - keys, keys - {1})
    keys = {0, 1, 31}
    print(equal in keys, keys.discard(equal), has(keys), max(keys))

keys = set(range(-31, 96))
keys -= set(range(-20, 90))
print(has(keys), min(keys), max(frozenset(keys)), min(set(), default=None))
keys ^= {1, 95}
print(has(keys), keys.clear(), has(keys))

# What is selected has the order that adding each key in turn gives.
for step in (1, 3, 8, 16, 32):
    for count in (0, 1, 4, 5, 18, 19, 76, 77, 96):
        keys = set(range(96 - count * step, 96, step)) & set(range(-20, 96))
        chosen = set(range(-20, 96)) - (set(range(-20, 96)) - keys)
        chosen.add(40)
        print(list(keys - {95})[:9], list(chosen)[:9], len(chosen))

# The first few small ints get their slots only when something needs their order.
USES = [list, repr, set.pop, set.copy, frozenset, lambda keys: hash(frozenset(keys)), gc.get_referents]
USES += [lambda keys: keys | {8}, lambda keys: {0, 64} ^ keys, lambda keys: (keys.discard(8), keys.add(0.5), keys)]
for numbers in [[8, 0, 8], [-1, -2, 30], [16, 8, 0, 32, 64], range(90, -30, -8), range(40, 0, -2)]:
    for use in USES:
        for _ in range(10):
            keys = {number for number in numbers}
        result = use(keys)
        print(sorted(result) if use is gc.get_referents else result, len(keys))
