# Objects that optimized code has done without are there once anything looks.
import sys
import traceback
import weakref

HOT = 25_000


class Pair:
    def __init__(self, first, second):
        self.first, self.second = first, second


class Slotted:
    __slots__ = ("fifth", "first", "fourth", "second", "third")

    def __init__(self, first, second):
        self.second, self.first = second, first
        self.third = self.fourth = self.fifth = first


def passes_on(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@passes_on
def ratio(numerator, denominator=1):
    parts = (numerator * 0.5, denominator)
    pair = Pair(parts, Slotted(parts, 2))
    alias = pair
    return alias.first[0] / pair.second.fifth[1]


def divides():
    for turn in range(HOT):
        ratio(turn, HOT - 1 - turn)


try:
    divides()
except ZeroDivisionError as error:
    *_, wrapper, inner = (frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__))
    pair = inner["pair"]
    print(wrapper["args"], wrapper["kwargs"], list(vars(pair)), pair.first, pair.second.second)
    print(pair is inner["alias"], pair.first is inner["parts"] is pair.second.third)


def sometimes_kept(kept, turn):
    pair = Pair(turn, turn * 0.5)
    pair.second += 1
    if turn % 5000 == 0:
        kept.append(pair)
        pair.first = pair
    return pair.second


def keeps():
    kept, total = [], 0
    for turn in range(HOT):
        total += sometimes_kept(kept, turn)
    print(total, [(it.first is it, it.second, weakref.ref(it)() is it) for it in kept])


keeps()


def gains_a_finalizer():
    class Brief:
        def __init__(self, value):
            self.value = value

    deaths = []
    for turn in range(HOT):
        if turn == HOT - 2:
            Brief.__del__ = lambda self: deaths.append(self.value)
        Brief(turn).value
    print(deaths)


gains_a_finalizer()


def outgrows_its_room():
    class Growing:
        def __init__(self, value):
            self.value = value

    made = []
    for turn in range(HOT):
        made.append(Growing(turn))
        if turn > HOT - 4:
            for name in "abcdefgh":
                setattr(made[-1], name, turn)
    print([sum(vars(it).values()) for it in made[-5:]])


outgrows_its_room()


def swapped(a, b):
    return b, a


def unpacks():
    a, b, c = [1], [2], 0.5
    for turn in range(HOT + 1):
        a, b = swapped(a, b)
        c, turn = swapped(turn, c * 1.0)
    print(a, b, c, sys.getrefcount(a) == sys.getrefcount(b))


unpacks()
