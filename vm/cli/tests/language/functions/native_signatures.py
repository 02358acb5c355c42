# What `inspect` shows of natives that take their arguments apart themselves.
import functools
import inspect
import io
import itertools
import math
import operator
import time

print(inspect.signature(map), inspect.signature(operator.call))


def shown(function):
    try:
        return inspect.signature(function)
    except ValueError:
        return "no signature"


# A default with no literal in Rust is given as Python has it, or there is no signature.
for function in (
    compile, complex, enumerate, filter, float, format, frozenset, input, list, open, print,
    reversed, set, sum, tuple, __import__, functools.partial, itertools.count, int.to_bytes,
    int.from_bytes, list.index, str.center, bytes.ljust, bytes.translate, list.__init__,
    int.__new__, type(None), max, range, dict, bytearray, super, getattr,
    math.prod, io.StringIO,
):
    print(function.__name__, shown(function))

for call in (
    lambda: "a".split(maxsplt=1),
    lambda: "a".split("", 1, sep=""),
    lambda: str(1, 2, 3, 4),
    lambda: "".expandtabs(a=1, b=2),
    lambda: time.struct_time(range(9), None),
    (2).__pow__,
):
    try:
        call()
    except TypeError as error:
        print(error)
