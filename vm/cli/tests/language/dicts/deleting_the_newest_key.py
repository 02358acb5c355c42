single = {0: 0}
try:
    for key in single:
        del single[key]
        single[key] = 1
except RuntimeError as error:
    print(error)

for size in (3, 40):
    table = dict.fromkeys(range(size))
    for step in range(200):
        del table[next(reversed(table))]
        if step % 3 or not table:
            table[step + size] = step
        if step % 7 == 0:
            table[table.popitem()[0] + 1000] = step
    print(table, table.popitem())
