# What Python 3.14 added to the builtins and to their messages.
import collections
import fractions
import types


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


attempt(lambda: list(map(max, "ab", "cd", strict=True)))
attempt(lambda: list(map(max, "ab", "c", strict=True)))
attempt(lambda: list(map(max, "a", "cd", strict=True)))
attempt(lambda: (memoryview[int], memoryview(b"abca").index(97, 1), memoryview(b"aba").count(97)))
attempt(lambda: (float.from_number(fractions.Fraction(1, 4)), complex.from_number(2)))
attempt(lambda: float.from_number("1"))
attempt(lambda: bytes.fromhex(b"6162"))
attempt(lambda: bool(NotImplemented))
attempt(lambda: {[]: 1})
attempt(lambda: {{}})
attempt(lambda: 1 in 2)
attempt(lambda: exec("a, b = 1, 2, 3"))
attempt(lambda: f"{1234.56789:,.5_f}")
attempt(lambda: (int | str, type(int | str)))
attempt(lambda: ExceptionGroup("some", collections.deque([ValueError(1)])).__repr__())
attempt(lambda: eval("x.__reduce__()", {"__builtins__": types.MappingProxyType({}), "x": iter([])}))


class Unbindable:
    @property
    def __eq__(self):
        raise AttributeError

    __add__ = __eq__


attempt(lambda: Unbindable() == Unbindable())
attempt(lambda: Unbindable() + 1)


class Plain:
    pass


class Mixed(Plain, Exception):
    pass


attempt(lambda: delattr(Mixed(), "__dict__"))
attempt(lambda: delattr(Mixed(), "__suppress_context__"))

table = dict.fromkeys(range(100))
for key in range(1, 100):
    del table[key]
backwards = reversed(table)
table.clear()
table[0] = None
print(list(backwards))
