"""Which pairs a sort compares decides where NaNs end up, and what an exception leaves behind."""
import random
import zlib


class Watched:
    def __init__(self, number):
        self.number = number

    def __lt__(self, other):
        pairs.append((self.number, other.number))
        if len(pairs) == last_allowed:
            raise ValueError
        return self.number < other.number


def digest(value):
    return zlib.crc32(repr(value).encode())


def with_runs(count):
    numbers = []
    while len(numbers) < count:
        run = sorted(random.randrange(start := random.randrange(500), start + 200) for _ in range(random.randrange(1, 300)))
        numbers += run[:: random.choice([1, 1, -1])]
    return numbers[:count]


random.seed(7)
for count in 5, 64, 65, 200, 777, 3000:
    for numbers in with_runs(count), [random.randrange(100) for _ in range(count)]:
        results = []
        for last_allowed in 0, count * 2, count * 4:
            for reverse in False, True:
                items, pairs = [Watched(number) for number in numbers], []
                try:
                    items.sort(reverse=reverse)
                except ValueError:
                    pass
                results.append((pairs, [item.number for item in items]))
        with_nans = [float("nan") if number % 11 == 0 else number / 2 for number in numbers]
        print(count, digest(results), digest(sorted(with_nans)))
