def delegates(items):
    for item in items:
        yield from item


def changes(a, b):
    return a + b + 1


list(delegates([()] * 100))
for n in range(100):
    changes(n, n)
for n in range(100):
    changes(2**70, n)

SHOWN = [delegates, changes]
