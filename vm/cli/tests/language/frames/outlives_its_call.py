# A frame object keeps its locals, its line and its caller after the call has ended.
import sys


def inner(argument):
    local = [argument]
    return sys._getframe()


def outer():
    mine = "outer's"
    return inner(1)


frame = outer()
print(frame.f_lineno, frame.f_locals, frame.f_back.f_locals, frame.f_back.f_back is sys._getframe())
frame.f_locals["local"] = frame.f_locals["extra"] = 2
print(dict(frame.f_locals))
frame.clear()
print(frame.f_locals, frame.f_code.co_name)


def generator(a):
    yield a
    yield a


g = generator(1)
frame = g.gi_frame
print(frame.f_back, next(g), frame.f_lineno, frame.f_generator is g)
frame.f_locals["a"] = "written"
print(list(g), frame.f_locals, g.gi_frame)
