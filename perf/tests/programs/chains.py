def tree(depth):
    if depth:
        yield from tree(depth - 1)
        yield depth
        yield from tree(depth - 1)


def relay(depth, source):
    yield from relay(depth - 1, source) if depth else source


def failing(count):
    for index in range(count):
        yield -index
    raise KeyError


def main(count=200):
    global parked
    sum(tree(6))
    try:
        for _ in relay(4, failing(count)):
            pass
    except KeyError:
        pass
    parked = relay(4, tree(5))
    for _ in range(20):
        next(parked)
