from collections import namedtuple

Pair = namedtuple("Pair", "left right")


class Backwards(tuple):
    def __iter__(self):
        return reversed(self[:])


def swap(pair):
    left, right = pair
    return right, left


for turn in range(20):
    if turn == 10:
        Pair.__iter__ = lambda self: iter("ab")
    if turn == 15:
        del Pair.__iter__
    print(swap(Pair(turn, 2)), swap(Backwards((turn, 2))))

for wrong in (namedtuple("One", "only")(1), namedtuple("Three", "a b c")(1, 2, 3)):
    try:
        swap(wrong)
    except ValueError as error:
        print(error)

text = "aé€ÿ\x80😀" * 3
print(ascii([text[index] for _ in range(2) for index in range(-len(text), len(text))]))
