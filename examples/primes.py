"""Prints the gaps between primes that set a new record, from a sieve with no upper bound."""

import sys
from collections.abc import Iterator
from itertools import count, pairwise, takewhile


def primes() -> Iterator[int]:
    # Each composite still to come, with the step to the next multiple of the prime that found it.
    steps: dict[int, int] = {}
    yield 2
    for candidate in count(3, 2):
        if step := steps.pop(candidate, 0):
            multiple = candidate + step
            while multiple in steps:
                multiple += step
            steps[multiple] = step
        else:
            steps[candidate * candidate] = 2 * candidate
            yield candidate


def main(limit: int) -> None:
    widest = 0
    for low, high in pairwise(takewhile(lambda prime: prime < limit, primes())):
        if high - low > widest:
            widest = high - low
            print(f"{widest:3} between {low:>9,} and {high:>9,}")


main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
