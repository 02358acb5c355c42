# A generator keeps the exception that it is handling to itself.
import sys


def handler():
    try:
        raise KeyError("inside")
    except KeyError:
        yield repr(sys.exception())
        yield repr(sys.exception())
    yield repr(sys.exception())


for seen in handler():
    print(seen, sys.exception())
try:
    raise OSError("outside")
except OSError:
    print(list(handler()))
g = handler()
next(g)
try:
    g.throw(ValueError)
except ValueError as error:
    print(repr(error.__context__), g.gi_frame)


def leaks_stop():
    yield next(iter(()))


try:
    list(leaks_stop())
except RuntimeError as error:
    print(error, repr(error.__cause__))
