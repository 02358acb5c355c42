"""Training: loops over ints, floats, lists and small objects."""

import bisect
import heapq
import math
import random
from collections.abc import Iterator


class Particle:
    __slots__ = ("heat", "speed", "x")

    def __init__(self, x: float, speed: float) -> None:
        self.x, self.speed, self.heat = x, speed, 0.0

    def __add__(self, other: Particle) -> Particle:
        return Particle((self.x + other.x) / 2, self.speed * 0.5 + other.speed * 0.5)

    def energy(self) -> float:
        return 0.5 * self.speed * self.speed + math.pow(abs(self.x), 1.5)


class Trie:
    def __init__(self) -> None:
        self.children: list[Trie | None] = [None, None]
        self.count = 0

    def add(self, number: int, bits: int) -> None:
        self.count += 1
        if bits > 0:
            child = self.children[number & 1]
            if child is None:
                child = self.children[number & 1] = Trie()
            child.add(number >> 1, bits - 1)

    def counts(self) -> Iterator[int]:
        yield self.count
        for child in self.children:
            if child is not None:
                yield from child.counts()


def springs(steps: int) -> float:
    row = [Particle(math.sin(n), 0.0) for n in range(40)]
    for _ in range(steps):
        for left, here, right in zip(row, row[1:], row[2:], strict=False):
            pull = left.x - 2 * here.x + right.x
            here.speed += pull * 0.01 - here.speed / 1000
            here.x = here.x + 0.1 * here.speed
            if pull > 0.0 and here.heat <= 5:
                here.heat -= -pull / (1.0 + math.sqrt(pull))
        row[0] = row[0] + row[1]
    return sum(particle.energy() for particle in row)


def edit_distance(first: str, second: str) -> int:
    table = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i in range(1, len(first) + 1):
        for j in range(1, len(second) + 1):
            change = table[i - 1][j - 1] + (first[i - 1] != second[j - 1])
            table[i][j] = min(change, table[i - 1][j] + 1, table[i][j - 1] + 1)
    return table[-1][-1]


def checksum(data: bytes) -> int:
    low, high, index = 1, 0, 0
    scratch = bytearray(64)
    while index < len(data):
        low = (low + data[index]) % 65521
        high = ((high << 5) ^ low | high >> 27) & 0xFFFFFFFF
        scratch[index % 64] = (scratch[index // 7 % 64] * 31 + low) % 256
        index += 1
    return high * 6364136223846793005 % (1 << 61) + sum(scratch)


def shortest_paths(size: int) -> int:
    best, queue = {(0, 0): 0}, [(0, 0, 0)]
    done: set[tuple[int, int]] = set()
    while queue:
        cost, x, y = heapq.heappop(queue)
        if (x, y) in done:
            continue
        done.add((x, y))
        for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            there, total = (x + dx, y + dy), cost + (x * 7 + y * 3) % 5
            if min(there) >= 0 and max(there) < size and total < best.get(there, 10**9):
                best[there] = total
                heapq.heappush(queue, (total, *there))
    return best[size - 1, size - 1]


def merged(items: list[int]) -> list[int]:
    if len(items) < 2:
        return items
    left, right = merged(items[: len(items) // 2]), merged(items[len(items) // 2 :])
    result: list[int] = []
    while left and right:
        result.append(left.pop() if left[-1] > right[-1] else right.pop())
    result[:] = result[::-1]
    return left + right + result


def partitions(total: int, largest: int) -> int:
    if total == 0:
        return 1
    return (
        0
        if total < 0 or largest == 0
        else partitions(total - largest, largest) + partitions(total, largest - 1)
    )


def main() -> None:
    rng, trie = random.Random(1), Trie()
    numbers = [rng.randrange(100_000) for _ in range(30_000)]
    for number in numbers:
        trie.add(number, 12)
    ordered = merged(numbers)
    print(springs(8000), sum(trie.counts()), partitions(45, 45), shortest_paths(150))
    print(edit_distance("training a profile " * 30, "trains and profits " * 30))
    print(checksum(rng.randbytes(400_000)), sum(bisect.bisect(ordered, n) for n in numbers))
    print(len(str(math.factorial(1200) // 7**500)), math.gcd(3**2000 - 1, 3**1500 - 1) % 97)
    print(sum(round(rng.gauss(0, 1), 2) for _ in range(50_000)), pow(3, 10**40, 10**50 + 151))


main()
