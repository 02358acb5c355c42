class Table:
    def __getitem__(self, key):
        return key


def subscripts(items, pair, text, names, table, data):
    items[0] = pair[1]
    names[text] = items[-1]
    items[:1] = pair[1:]
    data[0] = data[1]
    return text[0], names[text], table[0], items[pair[0] :]


def displays(n):
    first, second = n, [n]
    first, second = (*second, n)
    return {n: first}, {it for it in (1, 2)}, {it: n for it in "ab"}, [it for it in (n, n)]


for turn in range(200):
    subscripts([1, 2], (0, 1), "key", {}, Table(), bytearray(2))
    displays(turn)
SHOWN = [subscripts, displays]
