def tests(n, x, text, pair, items):
    if n < 1000 and x >= 0.5 and text != "stop" and pair < (9, 9) and n not in items:
        return pair == (1, 2), n is x
    return None


def branches(items, other):
    while items and other is not None:
        other = not items.pop()
        other = None


for turn in range(200):
    tests(turn, 1.5, "go", (1, 2), {-1})
    branches([1], 0)
SHOWN = [tests, branches]
