class Bag:
    def __iter__(self):
        yield 1


def loops(items, names, bag):
    for _ in range(2):
        pass
    for _ in items:
        pass
    for _key, _value in names.items():
        pass
    for _ in reversed(items):
        pass
    for _ in bag:
        pass


for _ in range(40):
    loops([1, 2], {1: 2}, Bag())
SHOWN = [loops]
