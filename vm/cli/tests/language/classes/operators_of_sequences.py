"""Which method answers `+` and `*` when a subclass of a sequence overrides some of them."""

import collections


class Other:
    def __radd__(self, left):
        return "other's"

    __rmul__ = __radd__

    def __index__(self):
        return 2

    def __iter__(self):
        return iter([1])


class Count:
    def __index__(self):
        return 3


def outcome(function, left, right):
    try:
        result = function(left, right)
    except TypeError as error:
        return str(error)
    return result if isinstance(result, str) else (len(result), result is left)


def add_in_place(left, right):
    left += right
    return left


def multiply_in_place(left, right):
    left *= right
    return left


FUNCTIONS = {
    "+": lambda left, right: left + right,
    "*": lambda left, right: left * right,
    "+=": add_in_place,
    "*=": multiply_in_place,
}

for name in "__len__ __add__ __radd__ __mul__ __rmul__".split():
    methods = {} if name == "__len__" else {name: lambda self, other: "own"}
    for base in (list, tuple, bytearray, collections.deque):
        cls = type("Sub", (base,), methods)
        for symbol, function in FUNCTIONS.items():
            results = [outcome(function, cls(b"a"), it) for it in (base(b"b"), 2, Other())]
            print(base.__name__, *methods, symbol, *results, sep=" | ")

for _ in range(3):
    print(outcome(FUNCTIONS["*"], [1], [2]), outcome(list.__mul__, [1], [2]), sep=" | ")
    print(outcome(FUNCTIONS["*"], Count(), [2]), outcome(multiply_in_place, Count(), [2]))
