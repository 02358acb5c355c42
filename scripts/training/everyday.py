"""Training: what small scripts do. They scan text, search, simulate, and pass functions around."""

import heapq
import random
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations, permutations

Spot = tuple[int, int]


@dataclass
class Atom:
    symbol: str
    count: int = 1


@dataclass
class Group:
    parts: list[Atom | Group] = field(default_factory=list)
    count: int = 1


class Tally:
    def __init__(self, name: str, limit: int = 9) -> None:
        self.name, self.limit = name, limit
        self.marks: list[int] = []
        self.notes: dict[str, int] = {}

    def __call__(self, mark: int) -> bool:
        return mark < self.limit


def parse(formula: str) -> Group:
    groups = [Group()]
    for character in formula.strip().rstrip(";"):
        parts = groups[-1].parts
        if character.isupper():
            parts.append(Atom(symbol=character))
        elif character.islower() and isinstance(parts[-1], Atom):
            parts[-1].symbol += character
        elif character.isdigit():
            parts[-1].count = int(character)
        elif character == "(":
            groups.append(Group())
        elif not character.isspace() and not character.isalnum():
            groups[-2].parts.append(groups.pop())
    return groups[0]


def weigh(item: object) -> int:
    match item:
        case Atom(symbol, count):
            return count * ("HCNOS".find(symbol[0]) + len(symbol.upper()))
        case Group(parts=parts, count=count):
            return count * sum(weigh(part) for part in parts)
        case [first, second]:
            return weigh(first) + weigh(second)
        case {"formula": str(formula)}:
            return weigh(parse(formula))
    return 0


def flood(walls: set[Spot], size: int) -> int:
    costs, queue, frontier = {(0, 0): 0}, deque([(0, 0)]), list[tuple[int, Spot]]()

    def is_open(x: int, y: int) -> bool:
        return 0 <= x < size and 0 <= y < size and (x, y) not in walls

    while queue:
        x, y = spot = queue.popleft()
        for near in (x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1):
            if near not in costs and is_open(near[0], near[1]):
                costs[near] = costs[spot] + 1
                queue.append(near)
                heapq.heappush(frontier, (x * y % 31, near))
    return sum(heapq.heappop(frontier)[0] for _ in range(len(frontier) // 2))


def integrate(curve: Callable[[float], float], steps: int) -> float:
    area = 0.0

    def add(height: float, width: float = 1.0) -> None:
        nonlocal area
        area += height * width

    for step in range(steps):
        add(curve(step / steps), width=1 / steps)
    return area


def parabola(lift: int) -> Callable[[float], float]:
    return lambda x: x * x + lift


def gamble(rounds: int) -> float:
    odds, seed, hands = 1.0, 7, Counter[int]()
    for _ in range(rounds):
        odds = odds * random.random() if odds > 1e-200 else 1.0
        seed = (seed * 0x9E3779B97F4A7C15 + 1) & (1 << 64) - 1
        first, second = random.randrange(6), seed >> 61
        tally = Tally("hand", limit=first)
        hands[len({first, second, 3})] += tally(second)
    return odds


def seatings(guests: int) -> int:
    rivals = {pair for pair in combinations(range(guests), 2) if sum(pair) % 3 == 0}
    return sum(
        all((row[at], row[at + 1]) not in rivals for at in range(guests - 1))
        or any(guest == at for at, guest in enumerate(row))
        for row in permutations(range(guests))
    )


random.seed(1)
orders = [({"formula": " Ca(OH)2 Al2(SO4)3; "}, parse("C6H5(CH3)Cl"))] * 6000
print(sum(map(weigh, orders)), flood({(n * 7 % 190, n % 187) for n in range(1, 6000)}, 190))
print(sum(integrate(parabola(lift), 60_000) for lift in range(3)))
print(gamble(70_000), seatings(8))
