import operator
from functools import Placeholder, cmp_to_key, lru_cache, partial, reduce

print(reduce(operator.sub, [1, 2, 3], initial=10))
print(sorted([3, 1, 2], key=cmp_to_key(lambda a, b: b - a)))
nested = partial(partial(print, Placeholder, "b", sep="-"), "a", end="!\n")
nested("c", sep="+")
print(nested)


@lru_cache(maxsize=2)
def square(x):
    print("computing", x)
    return x * x


print([square(x) for x in (1, 2, 1, 3, 1, 2)], square(x=2), square.cache_info())
print(operator.attrgetter("real.imag", "imag")(3j), operator.itemgetter(1, 0)("ab"))
print(operator.methodcaller("split", sep=",")("a,b"), operator.methodcaller("f", 1, k=2))
