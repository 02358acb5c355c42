"""Training: generators, wrappers, small objects and loops that the second tier inlines."""

import math
from collections.abc import Callable


class Offset:
    def __init__(self, east: float, north: float) -> None:
        self.east, self.north = east, north

    def __sub__(self, other: Offset) -> Offset:
        return Offset(self.east - other.east, self.north - other.north)

    def scaled(self, factor: float) -> Offset:
        return Offset(self.east * factor, factor * self.north)

    def length(self) -> float:
        return math.sqrt(self.east * self.east + self.north * self.north)


class Station:
    def __init__(self, number: int) -> None:
        self.place = Offset(math.cos(number) * 40.5, math.sin(3 * number) * 25.5)
        self.readings = [(number * step % 17) / 4 + 0.25 for step in range(6)]
        self.tags = [number % 5, number % 7, number % 11]
        self.visits, self.warmth = 0, 1.5
        self.nearby: list[Station] = []

    def has_tag(self, wanted: int) -> bool:
        for tag in self.tags:
            if tag >= wanted:
                return tag == wanted
        return False

    def extremes(self) -> tuple[float, float]:
        return min(it for it in self.readings), max(it * 0.5 for it in self.readings)


def passing[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    def wrapper(*arguments: P.args, **keywords: P.kwargs) -> T:
        return function(*arguments, **keywords)

    return wrapper


@passing
def blend(old: float, new: float) -> float:
    return old * 0.75 + new * 0.25


def survey(stations: list[Station], rounds: int) -> float:
    total, tally, levels = 0.0, [0] * 12, [0.5] * 12
    for step in range(rounds):
        for station in stations:
            pull = 0.0
            for other in station.nearby:
                gap = (other.place - station.place).scaled(0.5).length()
                weight = other.warmth / gap
                pull = pull + weight * gap - weight / pull if pull > 9.5 else pull + weight
                other.visits += 1
                station.warmth -= weight * 0.001
            low, high = station.extremes()
            station.warmth = blend(station.warmth, high - low + 2.5)
            tally[step % 12] += station.has_tag(step % 7)
            levels[step % 12] += pull * low
            levels[0] *= 0.999
            tally[3] -= 1
            total += sum(a * b for a, b in zip(station.readings, levels))  # noqa: B905
    return total


def census(rows: list[tuple[int, str, list[int]]], prices: dict[str, float]) -> float:
    found, kept = 0.0, []
    for number, name, marks in rows:
        if any(mark > 90 for mark in marks) or all(mark & 1 for mark in marks[1:]):
            kept.append((name, number))
        found += sum(int(digit) for digit in name) + len({mark // 10 for mark in marks})
        found += sum(price for key, price in prices.items() if key != name)
        found += len(set(mark % 9 for mark in marks))  # noqa: C401
        found += len(tuple(index * mark for index, mark in enumerate(marks)))
        found += len("".join(letter for letter in name if letter != "7"))
    for (name, number), [first, second, third] in [(it, [1, 2, 3]) for it in kept]:
        found += len(name) + number * first - second + third
    return found


def main() -> None:
    stations = [Station(number) for number in range(60)]
    for number, station in enumerate(stations):
        station.nearby = [stations[(number + step * step) % 60] for step in range(1, 7)]
    rows = [(n, str(n * 7919), [n * k % 97 for k in range(1, 7)]) for n in range(4000)]
    prices = {str(n): n / 8 for n in range(5)}
    print(survey(stations, 1500), sum(census(rows, prices) for _ in range(20)))


main()
