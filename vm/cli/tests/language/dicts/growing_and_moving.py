from collections import OrderedDict

for size in [3, 5, 6, 16, 17, 43, 100]:
    keys = [f"key{n}" for n in range(size)]
    table = dict(zip(keys, range(size)))
    # A key that keeps no hash of its own makes the table store them all.
    table[1.5] = table[(1, 2)] = -1
    twins = [key[:1] + key[1:] for key in keys]
    print(
        size,
        sum(table[key] for key in twins),
        table[1.5],
        table[1, 2],
        len(dict.fromkeys(keys * 2)),
    )

    recent = OrderedDict(table)
    for turn in range(3 * size):
        recent.move_to_end(twins[turn * 7 % size])
    recent.move_to_end(1.5)
    print(list(recent)[:2], list(recent)[-2:], recent == table, all(key in recent for key in table))
    print(recent == OrderedDict(table), recent == recent.copy(), recent.popitem(last=False))

print(dict(a=1, b=2, c=3, d=4, e=5, f=6), dict([("a", 1)] * 50))
