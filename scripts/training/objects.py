"""Training: small methods, properties and operators, which the second tier inlines."""

import math

GRAVITY = 9.81
OPEN, SHUT = 0, 1
moves = 0


class Money:
    def __init__(self, cents: int, currency: str = "EUR") -> None:
        self.cents = cents
        self.currency = currency

    def __add__(self, other: Money) -> Money:
        if not isinstance(other, Money) or other.currency != self.currency:
            return NotImplemented
        return Money(self.cents + other.cents, self.currency)

    def __mul__(self, factor: float) -> Money:
        return Money(int(self.cents * factor))

    @property
    def is_debt(self) -> bool:
        return self.cents < 0


class Grid:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.cells = [0.0] * (width * height)

    def offset(self, x: int, y: int) -> int:
        if not (0 <= x < self.width and 0 <= y < self.height):
            raise IndexError(x, y)
        return y * self.width + x

    def __getitem__(self, place: tuple[int, int]) -> float:
        x, y = place
        return self.cells[self.offset(x, y)]

    def __setitem__(self, place: tuple[int, int], value: float) -> None:
        x, y = place
        self.cells[self.offset(x, y)] = value


class Valve:
    def __init__(self, after: Valve | None) -> None:
        self.after, self.state, self.is_stuck, self.flow = after, OPEN, False, 0.0
        self.seen: dict[int, int] = {}
        self.history: list[int] = []

    def is_open(self) -> bool:
        return self.state == OPEN and not self.is_stuck

    def passes(self, pressure: float) -> float:
        return pressure * 0.99 if self.is_open() else 0.5

    def toggle(self, tick: int) -> None:
        global moves
        moves += 1
        self.state ^= SHUT
        self.seen[tick & 15] = self.seen.get(tick & 15, 0) + 1
        self.history.append(tick)
        if len(self.history) > 8:
            self.history.pop(0)


class Pump(Valve):
    def passes(self, pressure: float) -> float:
        self.flow += math.sqrt(pressure) - self.flow / 4.0
        return super().passes(pressure) + GRAVITY


class Drain(Valve):
    def passes(self, pressure: float) -> float:
        return max(pressure - self.flow * self.flow, 1.0)


class Arrow:
    def __init__(self, x: float, y: float) -> None:
        self.x, self.y = x, y

    def dot(self, other: Arrow) -> float:
        return self.x * other.x + self.y * other.y

    def turned(self, cosine: float, sine: float) -> Arrow:
        return Arrow(self.x * cosine - self.y * sine, self.x * sine + self.y * cosine)


def plumbing(ticks: int) -> float:
    first = None
    for number in range(12):
        first = (Valve, Pump, Drain)[number % 3](first)
    pressure = 1.0
    for tick in range(ticks):
        valve = first
        while valve is not None:
            pressure = valve.passes(pressure)
            if tick % 7 == 0:
                valve.toggle(tick)
            valve = valve.after
    return pressure


def diffuse(size: int, rounds: int) -> float:
    grid = Grid(size, size)
    grid[size // 2, size // 2] = 100.0
    for _ in range(rounds):
        for y in range(1, size - 1):
            for x in range(1, size - 1):
                grid[x, y] = (grid[x - 1, y] + grid[x, y + 1] + grid[x, y]) / 3.0 + 0.001
    return grid[1, 1]


def eliminate(size: int) -> float:
    rows = [[1.0 / (i + j + 1) + (i == j) for j in range(size)] for i in range(size)]
    order = list(range(size))
    for pivot in range(size):
        top = rows[pivot]
        for below in range(pivot + 1, size):
            row, factor = rows[below], rows[below][pivot] / top[pivot]
            for column in range(pivot, size):
                row[column] -= factor * top[column]
            if row[-1] > row[0] or order[below] < order[below - 1]:
                order[below], order[pivot] = order[pivot], order[below]
    return rows[-1][-1]


def ledger(entries: int) -> int:
    total, debts = Money(0), 0
    for entry in range(entries):
        total = total + Money(entry % 200 - 100) * 1.25
        debts += total.is_debt
    return debts


def spin(turns: int) -> float:
    arrow, axes, total = Arrow(1.0, 0.0), [Arrow(1, 0), Arrow(0.6, 0.8)], 0.0
    for turn in range(turns):
        arrow = arrow.turned(0.8, 0.6)
        total += arrow.dot(axes[turn & 1]) * axes[0].dot(axes[turn >> 1 & 1]) ** 2
    return total


print(plumbing(40_000), diffuse(60, 60), eliminate(130), ledger(200_000), spin(300_000))
