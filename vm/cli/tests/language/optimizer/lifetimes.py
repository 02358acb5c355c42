# Objects that an optimized loop borrows, replaces and drops die just when they would have.
HOT = 30_000
log = []


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        log.append(f"{self.name} dies")


class Quiet:
    def __init__(self, name):
        self.name = name


class Box:
    def __init__(self, item):
        self.item = item

    def exchange(self, item):
        old = self.item
        self.item = item
        log.append("exchanged")
        return old.name

    def drop(self):
        self.item = None
        return len(log)


def name_of(box):
    return box.item.name


def run():
    for turn in range(HOT):
        log.clear()
        kind = Noisy if turn == HOT - 1 else Quiet
        first, second, third = [kind("first")], [kind("second")], [kind("third")]
        box = Box(first.pop())
        log.append(box.exchange(second.pop()))
        log.append(box.drop())
        log.append(name_of(Box(third.pop())))
    print(log)


run()


def swaps():
    items = [[0], [1], [2]]
    for turn in range(HOT):
        items[0], items[turn % 3] = items[turn % 3], items[0]
        items[1] = [items[1][0] + 1]
    print(items)


swaps()
