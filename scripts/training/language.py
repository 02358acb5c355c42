"""Training: classes, calls, exceptions and generators, as applications use them."""

import contextlib
import enum
import functools
import operator
from abc import ABC, abstractmethod
from collections import OrderedDict, defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self


class Status(enum.Enum):
    OPEN = "open"
    PACKED = "packed"
    SENT = "sent"


class Place(NamedTuple):
    aisle: int
    shelf: int = 0


@dataclass(frozen=True, order=True)
class Article:
    code: str
    weight: float = 1.0
    place: Place = Place(0)


@dataclass
class Order:
    number: int
    lines: list[tuple[Article, int]] = field(default_factory=list)
    status: Status = Status.OPEN

    @property
    def weight(self) -> float:
        return sum(article.weight * count for article, count in self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[Article]:
        for article, _ in self.lines:
            yield article

    def __contains__(self, code: object) -> bool:
        return any(article.code == code for article in self)


class Checked:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else instance.__dict__.get(self.name, 0)

    def __set__(self, instance: Any, value: int) -> None:
        if value < 0:
            raise ValueError(f"{self.name} cannot be {value}")
        instance.__dict__[self.name] = value


class Stock:
    count = Checked()

    def __init__(self, article: Article, *, count: int = 0, **notes: str) -> None:
        self.article, self.count, self.notes = article, count, notes

    def __getattr__(self, name: str) -> Any:
        return getattr(self.article, name)


def logged[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    calls = deque[str](maxlen=8)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        calls.append(function.__name__)
        return function(*args, **kwargs)

    return wrapper


class Rule(ABC):
    registry: list[type[Rule]] = []

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Rule.registry.append(cls)

    def __init__(self, limit: float = 10) -> None:
        self.limit = limit
        self.hits = 0

    @classmethod
    def strict(cls) -> Self:
        return cls(limit=2)

    @staticmethod
    def describe(order: Order) -> str:
        return f"order {order.number:05} of {order.weight:.1f} kg is {order.status.value}"

    @abstractmethod
    def applies(self, order: Order) -> bool: ...

    def check(self, order: Order, *, loudly: bool = False) -> str | None:
        if not order or not self.applies(order):
            return None
        self.hits += 1
        return self.describe(order).upper() if loudly else self.describe(order)


class Heavy(Rule):
    def applies(self, order: Order) -> bool:
        return order.weight > self.limit


class Long(Rule):
    def __init__(self, limit: float = 3) -> None:
        super().__init__(limit)
        self.longest = 0

    def applies(self, order: Order) -> bool:
        self.longest = max(self.longest, len(order))
        return len(order) > self.limit


class Fragile(Heavy):
    def applies(self, order: Order) -> bool:
        return "glass" in order and not super().applies(order)


class Shortage(LookupError):
    pass


class Warehouse:
    def __init__(self, articles: list[Article]) -> None:
        self.stock = {it: Stock(it, count=40, origin="home") for it in articles}
        self.recent = OrderedDict[str, int]()
        self.depth = 0

    def __enter__(self) -> Self:
        self.depth += 1
        return self

    def __exit__(self, *details: object) -> None:
        self.depth -= 1

    def __getitem__(self, article: Article) -> Stock:
        return self.stock[article]

    @contextlib.contextmanager
    def reserving(self, article: Article, count: int) -> Iterator[Stock]:
        try:
            self[article].count -= count
        except ValueError as error:
            raise Shortage(article.code) from error
        yield self[article]

    @logged
    def pack(self, order: Order, restock: int = 0) -> Order:
        for article, count in order.lines:
            try:
                with self, self.reserving(article, count) as stock:
                    self.recent[stock.code] = stock.place.aisle
                    self.recent.move_to_end(stock.code)
            except Shortage:
                self[article].count += restock
            finally:
                while len(self.recent) > 6:
                    self.recent.popitem(last=False)
        return replace(order, status=Status.PACKED)


def flatten(value: object, path: tuple[object, ...] = ()) -> Iterator[tuple[str, object]]:
    match value:
        case Article(code=code) | Stock(article=Article(code=code)):
            yield ".".join(map(str, path)), code
        case [first, *rest] if isinstance(value, list):
            yield from flatten(first, (*path, 0))
            yield from flatten(rest, path)
        case _ if isinstance(value, Mapping):
            for key, item in value.items():
                yield from flatten(item, path + (key,))
        case _ if hasattr(value, "lines"):
            yield from flatten({**vars(value), "kind": type(value).__name__}, path)
        case _:
            yield "/".join(f"{it!r}" for it in path), value


@functools.lru_cache(maxsize=64)
def postage(grams: int) -> int:
    return 2 if grams < 2 else 1 + postage(grams // 2)


async def arrivals(orders: list[Order]) -> AsyncIterator[Order]:
    for order in orders:
        yield order


async def weigh(order: Order, depth: int) -> float:
    return order.weight if depth == 0 else await weigh(order, depth - 1)


async def weigh_all(orders: list[Order]) -> float:
    return sum([await weigh(order, 3) async for order in arrivals(orders)])


def main() -> None:
    codes = ["glass", "bolt", "rope", "lamp", "tile", "wire", "hinge", "paint", "nail"]
    articles = [Article(code, 0.4 * (n + 1), Place(n % 3, n)) for n, code in enumerate(codes)]
    warehouse, rules = Warehouse(articles), [rule.strict() for rule in Rule.registry]
    for day in range(120):
        orders = [
            Order(n, [(articles[(n * k + day) % 9], k) for k in range(1, n % 6 + 2)])
            for n in range(100)
        ]
        packed = [warehouse.pack(order, restock=30) for order in orders]
        by_note: defaultdict[str | None, list[int]] = defaultdict(list)
        for order in sorted(packed, key=operator.attrgetter("weight"), reverse=True):
            for index, rule in enumerate(rules):
                by_note[rule.check(order, loudly=index == 1)].append(postage(order.number))
        seen = {article for order in packed for article in order if article.place[0] != 1}
        rows = dict(flatten({"orders": packed[:12], "stock": [warehouse[it] for it in seen]}))
        with contextlib.suppress(StopIteration):
            weigh_all(orders).send(None)
        print(len(by_note), min(seen).code, len(rows), max(map(len, by_note.values())))


main()
