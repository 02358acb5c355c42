"""Small loops that each lean on one part of the VM."""

from collections.abc import Callable, Iterator

STEPS = 10_000


class Point:
    def __init__(self, x: int, y: int) -> None:
        self.x = x
        self.y = y

    def dot(self, other: Point) -> int:
        return self.x * other.x + self.y * other.y


def dispatch() -> object:
    total = step = 0
    while step < STEPS:
        total = (total + step * 3) & 0xFFFF
        step += 1
    return total


def calls() -> object:
    def fibonacci(n: int) -> int:
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    return fibonacci(18)


def attributes() -> object:
    total, origin = 0, Point(1, 2)
    for step in range(STEPS):
        total += Point(step, 3).dot(origin)
    return total


def f_strings() -> object:
    name = "item"
    return [f"{name:>8} {step:5} {step / 7:.2f}" for step in range(STEPS)][-1]


def slices() -> object:
    items, text, total = list(range(20)), "abcdefghij" * 2, 0
    for step in range(STEPS):
        start = step & 7
        items[:start] = items[start - 1 :: -1][:start]
        total += len(text[start : start + 5])
    return total


def closures() -> object:
    def adder(amount: int) -> Callable[[int], int]:
        return lambda value: value + amount

    total = 0
    for step in range(STEPS):
        total = adder(step)(total)
    return total


def generators() -> object:
    def count_down(start: int) -> Iterator[int]:
        while start:
            yield start
            start -= 1

    def relay() -> Iterator[int]:
        yield from count_down(STEPS)

    return sum(value & 3 for value in relay())


def dicts() -> object:
    counts: dict[int, int] = {}
    for step in range(STEPS):
        key = step * 7 % 1009
        counts[key] = counts.get(key, 0) + 1
    return sum(key * count for key, count in counts.items())


def strings() -> object:
    words = "the quick brown fox jumps over the lazy dog " * (STEPS // 9)
    return "-".join(word.upper() for word in words.split() if not word.startswith("t")).count("O")


def compiling() -> object:
    source = "def f(a, b=1):\n    return [x * b for x in a if x] or {'k': f'{a!r}'}\n" * 50
    return compile(source, "<kernel>", "exec")
