"""Ways to run many ops in a row. None may need native stack in proportion to its length."""

import sys

TURNS = 60_000
DEPTH = 20_000
sys.setrecursionlimit(2 * DEPTH)


def for_loop():
    total = 0
    for i in range(TURNS):
        total += i > 3
    return total


def while_loop():
    i, x = 0, 0.5
    while i < TURNS:
        i, x = i + 1, x * 0.5 + 1.0
    return x


def native_loop():
    return sum(a for a, _ in enumerate("x" * TURNS)), len([b for b in map(abs, range(TURNS))])


def recursion(depth):
    return 0 if depth == 0 else recursion(depth - 1) + 1


def unwinding(depth):
    if depth == 0:
        raise KeyError(depth)
    unwinding(depth - 1)


def exceptions():
    caught = 0
    for _ in range(TURNS // 10):
        try:
            {}[0]
        except KeyError:
            caught += 1
    try:
        unwinding(DEPTH)
    except KeyError:
        return caught


def relayed(depth):
    if depth:
        yield from relayed(depth - 1)
    else:
        yield from range(5)


def passed_on(depth):
    for item in passed_on(depth - 1) if depth else range(3):
        yield item + 1


def callbacks():
    return sorted(range(300), key=lambda n: sum(i % 7 for i in range(n)))[-1]


def straight(branches):
    """Each jump of a function with no loop could pass over a check that came at fixed places."""
    line = "    if x < 0: x = y = x - 1\n" if branches else "    y = x\n"
    scope = {}
    exec("def f(x):\n" + line * 6000 + "    return x", scope)
    return [scope["f"](n) for n in range(3)]


print(for_loop(), while_loop(), native_loop())
print(recursion(DEPTH), exceptions())
print(list(relayed(DEPTH)), list(passed_on(DEPTH)))
print(callbacks(), straight(False), straight(True))
