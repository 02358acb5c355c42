"""Warm arithmetic gives the same as cold, as its operands move in and out of boxes."""
from math import inf, nan


def apply(a, b):
    results = []
    for step in lambda: a + b, lambda: a - b, lambda: a * b, lambda: a / b, lambda: a // b, lambda: a % b:
        try:
            results.append(step())
        except (ArithmeticError, TypeError) as error:
            results.append(type(error).__name__)
    return results


class Real(float):
    def __mul__(self, other):
        return "own"


pairs = [(1e-50, 1.5), (1e-30, 1e-30), (1e300, 1e300), (3, 4), (nan, 1), (inf, -inf), (1e-50, 0), (2.0, 0.5)]
pairs += [(2**61, 2**61), (2**200, -(3**90)), (2**200, 0), (10**400, 7), (2**70, 1e-60), (True, 2**130), (Real(1e-50), 2)]
cold = [repr(apply(*pair)) for pair in pairs]
for first in range(len(pairs)):
    for _ in range(300):
        apply(*pairs[first])
    assert [repr(apply(*pair)) for pair in pairs] == cold
print(*(line[:150] for line in cold), sep="\n")
