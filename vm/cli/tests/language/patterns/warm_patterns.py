"""A warm `match` still asks metaclasses, `__class__`, properties and `get`."""
from abc import ABC
from collections import deque, namedtuple
from collections.abc import Sequence


class Shape(ABC):
    pass


class Plain:
    __match_args__ = ("x", "y")
    x = 1

    @property
    def y(self):
        return 2


class Posing:
    __class__ = Plain
    x, y = 3, 4


class Late:
    __len__ = lambda self: 2
    __getitem__ = lambda self, index: "ab"[index]


class Generous(dict):
    def get(self, key, default):
        return key


def classify(subject):
    match subject:
        case Plain(x, y):
            return "plain", x, y
        case Shape():
            return "shape"
        case [first, _]:
            return "pair", first
        case {"x": x, "y": y}:
            return "mapping", x, y
        case {"x": x}:
            return "x", x


subjects = Plain(), Posing(), Late(), deque("ab"), namedtuple("P", "a b")(1, 2), "ab", {"x": None}, Generous(a=1, b=2)
for change in lambda: None, lambda: Sequence.register(Late), lambda: Shape.register(str), lambda: delattr(Plain, "x"):
    change()
    [answers] = {repr([classify(subject) for subject in subjects]) for _ in range(100)}
    print(answers)
Plain = (Plain, str)
try:
    classify(1)
except TypeError as error:
    print(error)
