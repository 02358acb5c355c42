import operator
from itertools import *


def show(iterator, limit=12):
    print(list(islice(iterator, limit)))


show(count(2**62 - 2), 4)
print(count(True), count(1, 0.5), repeat("a", -1), operator.length_hint(repeat(0, 3)))
show(cycle("abc"), 7)
show(accumulate([1, 2, 3], operator.mul, initial=2))
show(chain.from_iterable(["ab", [], range(2)]))
show(compress("abcd", [1, 0, 1]))
show(dropwhile(lambda x: x < 2, [0, 2, 1]))
show(takewhile(lambda x: x < 2, [0, 2, 1]))
show(filterfalse(None, [0, 1, ""]))
show(starmap(pow, [(2, 3), [3, 2]]))
show(zip_longest("ab", [1], fillvalue="-"))
show(batched(range(5), 2))
show(pairwise("abc"))
show(product("ab", repeat=2))
show(product())
show(permutations(range(4), 2))
show(permutations("abc"))
show(combinations(range(4), 2))
show(combinations("a", 2))
show(combinations_with_replacement("ab", 3))
print([(key, list(group)) for key, group in groupby("aabca", str.upper)])
print([list(group) for _, group in list(groupby("aab"))])

source = iter(range(20))
print(list(islice(source, 2, 9, 3)), next(source))
first, second = tee(range(200))
print(sum(first), sum(second))

for bad in (lambda: islice("", -1), lambda: list(batched("abc", 2, strict=True)), lambda: count("")):
    try:
        bad()
    except (TypeError, ValueError) as error:
        print(repr(error))
