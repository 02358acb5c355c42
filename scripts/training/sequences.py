"""Loops over pairs, arrays, slices, records and small sets."""

from array import array
from collections import deque
from collections.abc import Iterator
from math import exp


def smooth(samples: array[float], weights: list[float]) -> float:
    for at in range(len(samples) - len(weights)):
        total = 0.0
        for offset, weight in enumerate(weights):
            total += weight * samples[at + offset]
        samples[at] = total**2 / (1.0 + exp(-total))
    return float(samples[0] ** 0.5)


def histogram(data: bytes) -> int:
    counts, seen = array("q", [0] * 256), bytearray(256)
    for byte in data:
        counts[byte] += 1
        if not seen[byte]:
            seen[byte] = 1
    return sum(first * second for first, second in zip(counts, seen, strict=True))


def untangle(route: list[int], spare: list[int]) -> None:
    for start in range(1, len(route) - 6):
        end = start + 2 + start % 4
        route[start:end] = route[end - 1 : start - 1 : -1]
        spare[start:end] = route[start:end]
        spare[0] = len(route[:start]) + len(route[end:])


def timetable(slots: int) -> int:
    free, clashes = set(range(slots)), 0
    for lesson in range(slots):
        wanted = {(lesson * step) % slots for step in range(1, 2 + lesson % 7)}
        if wanted <= free:
            free = free - wanted
        clashes += len(wanted & free) + (lesson in free)
    return clashes


def orders(count: int) -> Iterator[dict[str, int]]:
    for number in range(count):
        yield {"number": number, "items": number % 5, "price": number % 17}


def dispatch(count: int) -> int:
    waiting, totals = deque(orders(count)), dict.fromkeys(range(5), 0)
    while waiting:
        order = waiting.popleft()
        totals[order["items"]] += order["price"]
    return sum(items * total for items, total in totals.items())


for _ in range(150):
    smooth(array("d", [0.5] * 100), [0.2, 0.3, 0.1, 0.4])
    histogram(b"a short text to count" * 20)
    untangle(list(range(250)), [0] * 250)
    dispatch(300)
    for slots in range(20, 60, 8):
        timetable(slots)
