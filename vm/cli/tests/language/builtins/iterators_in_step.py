from collections import deque
from itertools import *


def pairs(make):
    """Unpacking into two locals needs no tuple, and must agree with the tuples."""
    for _ in range(5):
        found = []
        for first, second in make():
            found.append((first, second))
    assert found == list(make())
    return found


def shared(combine, items):
    iterator = iter(items)
    return combine(iterator, iterator)


print(pairs(lambda: zip(b"abc", bytearray(b"wxyz"))), pairs(lambda: enumerate(b"ab")))
print(pairs(lambda: shared(zip, b"abcde")), pairs(lambda: shared(zip_longest, [1, 2, 3])))
print(
    pairs(lambda: zip_longest("ab", range(4))),
    pairs(lambda: zip_longest((1, 2, 3), "é", fillvalue=0)),
)
print(
    pairs(lambda: pairwise([1, 2, 3])), pairs(lambda: pairwise("aéb")), pairs(lambda: pairwise([1]))
)
print(pairs(lambda: product("ab", [1, 2])), pairs(lambda: combinations(range(3), 2)))
print(pairs(lambda: permutations("abc", 2)), pairs(lambda: combinations_with_replacement("ab", 2)))
print(
    list(product()),
    list(product("a", "")),
    list(combinations("abcd", 3)),
    list(permutations("abc")),
)

print(list(zip()), list(zip(*["ab"] * 6)), list(map(max, "ax", "by", "cd")), list(zip_longest()))
for sources in [("ab", "a", "ab"), ("a", "a", "ab")]:
    try:
        list(zip(*sources, strict=True))
    except ValueError as error:
        print(error)
print(list(batched("abcde", 2)), list(batched("", 2)), [len(it) for it in batched(range(700), 300)])
print(
    list(filter(None, [0, 1, "", "a", 0.0, 1e300, None, 2**70, [], ...])),
    list(filterfalse(None, b"\0a")),
)
print(
    list(takewhile(bool, [1, 0, 1])), list(dropwhile(bool, [1, 0, 1])), list(starmap(pow, [[2, 3]]))
)
print(list(reversed((1, 2))), all([1, "a", 0.5]), any([0, "", -0.0]), any([0, float("nan")]))


def stop_at_99(number):
    if number == 99:
        raise StopIteration
    return number


print(
    sum(map(stop_at_99, range(200))),
    sum(dict.fromkeys(range(150), 2).values()),
    sum(bytearray(range(200))),
)

iterator = iter(b"abc")
next(iterator)
print(
    type(iterator).__name__, iterator.__length_hint__(), iterator.__reduce__()[1:], list(iterator)
)

latest = deque(maxlen=3)
for number in range(20):
    latest.append(number)
    latest.appendleft(-number)
print(latest, latest[-1], deque(range(100), maxlen=2), deque("ab", maxlen=0))
