# Loads are folded into the ops that use them. Stores, swaps and exceptions must not show that.
def rotate(a, b, c):
    a, b = b, a + b
    a, b, c = c, a, b
    x, y = x, y = [a], b
    x, y = y, x
    return a, b, c, x, y, a + (a := 100) + a


def chained(a, b, c):
    return a < b < c, a or b and c, (a if b else c) + 1


def augmented(items, index, holder):
    items[index] += (index := index + 1)
    holder.value *= (holder := 3)
    return items, index, holder


def survives(a):
    kept = [a, "constant", [1 // x for x in (1, a)] if a else None]
    x = "outer"
    try:
        return a, [1 // x for x in (1, 0)]
    except ZeroDivisionError:
        return kept, x


def appends(text):
    before = text
    text += "x"
    text = text + text
    alias = text
    text += "é"
    return before, alias, text, len(text)


for _ in range(20):
    rotate.value = 2
    results = rotate(1, 2, 3), chained(0, 1, 2), augmented([5, 6], 0, rotate), survives(1), appends("a" * 2)
print(*results, rotate.value, sep="\n")
