# Generators that have been inlined give the same items, errors and frames.
import sys
import traceback

HOT = 25_000


def hot(expression, usual, *last):
    """Evaluates the expression of `items` until it is optimized, and then for each of the last."""
    scope = {}
    source = f"""
def run(inputs):
    results = []
    for items in inputs:
        try:
            result = {expression}
        except Exception as error:
            result = error
        if items is not inputs[0]:
            results.append(result)
    return results
"""
    exec(source, globals(), scope)
    print(expression)
    for result in scope["run"]([usual] * HOT + list(last)):
        if isinstance(result, Exception):
            frames = [frame.f_code.co_name for frame, _ in traceback.walk_tb(result.__traceback__)]
            print("   ", type(result).__name__, result, frames)
        else:
            print("   ", repr(result))


class Loud:
    def __mul__(self, other):
        frame = sys._getframe(1)
        print("    multiplied in", frame.f_code.co_name, frame.f_locals["it"], frame.f_back.f_lineno)
        return 5

    def __hash__(self):
        print("    hashed")
        return 1

    def __repr__(self):
        return "Loud"


big, infinity, nan = 2**62 - 1, float("inf"), float("nan")
hot("sum(it * 1 for it in items)", [1, 2], [], [big, big, -big], [1, 0.5], [1, Loud(), 2], [1, None])
hot(
    "sum(it * 1.0 for it in items)",
    [0.5, 1.5],
    [],
    [0.1] * 10,
    [1e30, 1.0, -1e30],
    [-0.0],
    [1.0, infinity, 1.0],
    [infinity, -infinity],
    [1e308, 1e308],
    [1e-300, 1e-300],
)
hot("sum(it for it in items)", [0.5, 1], [1, 2], [2**60, 0.5, 1], [True, 0.5, True], (0.25,), ["a"])
hot("sum(it > 1 for it in items)", [1, 2], [], [2, 3, 0.5], [nan])
hot("max(it for it in items)", [1, 2], [], [1, 1.0], [1.0, 1], [nan, 1.0], ["a", "b"], [1, "b"])
hot("min(-it for it in items if it)", [0, 1, 2], [0], [0, 3])
hot("any(4 // it == 2 for it in items)", [1, 2, 0], [], [0, 2], [1, 1])
hot("all(it for it in items)", [1, 0], [], [1, "a"], [1, ""])
hot("set(it for it in items)", [8, 0, 16, 8, 1, 2, 3], [32, 0, 64, 1, 2, 3, 4], [1, Loud()], [[]])
hot("len(tuple(it for it in items))", [1], [], list(range(300)), list(range(100_000)))
hot("sorted(-it for it in items)", [1, 2], [3, 9, 4], [1, None])
hot("'-'.join(it for it in items)", "ab", "", "aé", ["a", 1])
hot("list(a * b for a, b in zip(items, items[1:]))", [1, 2, 3], [], (2, 5), iter([1, 2]))
hot("sum(i * it for i, it in enumerate(items))", [1, 2], iter([3, 4, 5]), {6: 0, 7: 0})
hot("sum(b for a, b in items.items() if a)", {0: 1, 1: 2}, {}, {1: 0.5}, [])
hot("sum(b for a in items for b in a)", [[1], [2, 3]], [[], [4]], [[1], 5], [[1], (2,)])


def counted(log, items):
    for item in items:
        log.append(item)
        yield item


def closed(log, items):
    try:
        for item in items:
            yield item
    finally:
        log.append("closed")


def has_effects_once(generator):
    for turn in range(HOT):
        log = []
        found = any(it > 1 for it in generator(log, [1, 1.5 if turn == HOT - 1 else 2, 3]))
    print(found, log)


has_effects_once(counted)
has_effects_once(closed)


def shares_an_iterator():
    for turn in range(HOT):
        items = [1, 2, 3, 4.5]
        source = iter(items) if turn == HOT - 1 else items[:3]
        found = any(it > 1 for it in source)
    print(found, list(source))


shares_an_iterator()


def runs_out_of_depth():
    def half(number):
        return number // 2

    def halves():
        for number in range(3 * HOT):
            yield half(number)

    def descend(depth, items):
        try:
            next(items)
        except RecursionError:
            return depth
        return descend(depth + 1, items)

    cold, items = descend(0, halves()), halves()
    for _ in range(2 * HOT):
        next(items)
    print(descend(0, items) == cold)


runs_out_of_depth()
