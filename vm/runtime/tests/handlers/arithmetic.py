class Money:
    def __add__(self, other):
        return self


def ints(a, b):
    return (a * b + 1) % 8, a << 70, a + (b > 2), -a


def floats(x, y, n):
    return x * y + x / n, x**y


def objects(text, items, money):
    text += "!"
    return items + items, money + money


for turn in range(200):
    ints(turn + 1, 3)
    floats(1.5, 2.5, 3)
    objects("a", [1], Money())
SHOWN = [ints, floats, objects]
