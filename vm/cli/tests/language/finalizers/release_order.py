"""The order in which a container lets go of its items."""

from collections import deque

freed = []


class Item:
    def __init__(self, number: int) -> None:
        self.number = number

    def __del__(self) -> None:
        freed.append(self.number)


class Items(list):
    pass


class Record(tuple):
    pass


def hold(first: Item, second: Item, third: Item) -> None:
    pass


for source in """
    x = list(items)
    x = Items(items)
    x = tuple(items)
    x = Record(items)
    x = deque(items)
    x = dict(enumerate(items))
    x = list(items); x.clear()
    x = list(items); x *= 0
    x = list(items); del x[:]
    x = list(items); del x[:2]
    x = list(items); del x[::2]
    x = list(items); x[1:] = [0, 0]
    x = list(items); x[:2] = [0]
    x = list(items); x.__init__()
    x = [[item] for item in items]
    x = Items(); x.b, x.a, x.c = items
    hold(next(items), next(items), next(items))
""".strip().splitlines():
    exec(f"{source.strip()}; x = item = None", globals() | {"items": map(Item, range(3))})
    print(source.strip(), freed)
    freed.clear()
