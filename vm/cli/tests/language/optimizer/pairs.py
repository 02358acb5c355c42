# A loop that unpacks two items from enumerate, zip or a dict's items makes no tuple.
HOT = 25_000


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("freed", self.name)


def weigh(pairs, act=None):
    total = 0.0
    for first, second in pairs:
        total += first * 0.5
        if act:
            act(first)
    return total, first, type(second).__name__


def attempt(*arguments):
    try:
        print(weigh(*arguments))
    except (ValueError, RuntimeError, TypeError) as error:
        print(type(error).__name__, error)


def warm(make):
    weigh.__code__ = weigh.__code__.replace()
    for _ in range(HOT // 10):
        weigh(make(), None)
        weigh(make(), abs)


numbers = list(range(10))
warm(lambda: enumerate(numbers))
shared = iter(numbers)
attempt(enumerate(shared, 5))
numbers.append(10)
print("stays ended", list(shared))
attempt(enumerate(numbers, 2**62))
attempt(enumerate(letter for letter in "abc"))
attempt(enumerate(numbers), lambda index: index == 3 and numbers.clear())
print(weigh(enumerate([Noisy(1), Noisy(2)]), print))
print("after the loop")

numbers = list(range(10))
warm(lambda: zip(numbers, numbers))
longer = iter(numbers)
attempt(zip(longer, "abc"))
print("one more is taken", next(longer))
attempt(zip(*[iter(numbers[:5])] * 2))
attempt(zip(numbers, numbers[1:], strict=True))
attempt(zip(numbers[1:], numbers, strict=True))
attempt(zip(numbers, numbers, numbers))

table = dict.fromkeys(range(10))
warm(table.items)
del table[0], table[4], table[9]
attempt(table.items())
attempt(table.items(), lambda key: key == 8 and table.setdefault(100))
attempt(table.items(), lambda key: key == 2 and table.update({50: table.pop(1)}))
attempt({(1, 2): 0, (3, 4, 5): 0})
