def stencil(row, count):
    for x in range(1, count):
        row[x] = 0.5 * (row[x - 1] + row[x + 1]) - row[0]


def halves(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else n - 1
        steps += 1
    return steps


def generates(row):
    for x in range(len(row)):
        yield row[x] * 2.0 + 1.0


for n in range(30):
    stencil([1.0] * 20, 19)
    halves(1000 + n)
    sum(generates([0.5] * 20))

SHOWN = [stencil, halves, generates]
