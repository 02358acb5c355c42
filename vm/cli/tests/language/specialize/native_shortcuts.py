# Warm calls of builtins and operators, with operands that their common cases leave out.
def attempt(function, rows):
    for row in rows[:1] * 2 + rows:
        try:
            print(repr(function(*row)), end="; ")
        except (TypeError, ValueError, OverflowError, IndexError) as error:
            print(type(error).__name__, end="; ")
    print()


nan, inf = float("nan"), float("inf")
attempt(lambda a, b, c: (min(a, b, c), max(a, b, c), min(a, b), max(b, c)), [
    (2, 1, 3), (1, 1.0, True), (0.0, -0.0, 0), (2**53 + 1, 2.0**53, 2**53), (nan, 1, 2), (1, 2, "a"),
])
attempt(lambda x: round(x), [(0.5,), (1.5,), (-2.5,), (1e20,), (inf,), (nan,), (7,)])
attempt(lambda x: abs(x), [(3 + 4j,), (complex(1.5e308, 1.5e308),), (complex(inf, nan),), (-2,)])
attempt(lambda a, b: (a + b, a - b, a * b), [
    (1, True), (True, True), (2**62 - 1, True), (False, -(2**62)), (1.5, True), (2, 3),
])
attempt(lambda a, b: (a + b, a - b, a * b), [(1j, 2 + 1j), (complex(inf, inf), 1 + 0j), (1j, 2)])
attempt(lambda a, b: len(a + b), [("a", "é"), ("", "a"), ("a" * 2000, "b"), ("a", 1), ([1], [2])])
attempt(lambda a, b: a + b, [([1], [2]), ([], []), ([1], (2,))])
attempt(lambda d, k: (d.setdefault(k, 0), d), [({}, 1), ({1: 2}, 1.0), ({}, [])])
attempt(lambda items: items.pop(), [([1, 2, 3],), ([],), ({4},)])


class Logged(list):
    pass


def grow(items, count):
    for number in range(count):
        items.append(number)
        if number == 5:
            Logged.append = lambda self, item: list.append(self, -item)
    return items


print(grow(Logged(), 9), grow([], 9))
min = lambda *arguments: "rebound"
attempt(lambda a, b: min(a, b), [(1, 2)])


class Noisy:
    def __del__(self):
        print("freed")


for position in (0, 13, 35, 39):
    items = list(range(40))
    items[position] = Noisy()
    copy = items[:]
    del items
    print(position, type(copy[position]).__name__, copy[36:39])
    del copy

attempt(lambda n: (n // 1, n % 1, n // 8, n % 8, n // 2**61, n % 2**61, n // 6, n // -8, n % -8), [
    (13,), (-13,), (-(2**62),), (2**62 - 1,), (2**70,), (-1.5,), (True,),
])
for items in [*range(200), 0.5, *range(70)], {*range(-90, 90), 2**70}, [*range(64), "a"]:
    attempt(lambda items: (sum(items), min(items), max(items), len(set(items))), [(items,)])
