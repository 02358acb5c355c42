# Tracing starts in the middle of a hot loop, and follows generators and exceptions.
import sys


def tracer(frame, event, argument):
    shown = argument[0].__name__ if event == "exception" else argument
    print(frame.f_code.co_name, frame.f_lineno, event, shown)
    return tracer


def pairs():
    sent = yield 1
    yield sent


def start(n):
    if n == 98:
        sys._getframe(1).f_trace = tracer
        sys.settrace(tracer)
    return n


def hot():
    total = 0
    for n in range(100):
        total = total + start(n) * 2
    g = pairs()
    next(g)
    try:
        g.send(total) / 0
    except ZeroDivisionError:
        sys.settrace(None)
    return total


print(hot())


def profiler(frame, event, argument):
    print(frame.f_code.co_name, event, getattr(argument, "__name__", argument))


sys.setprofile(profiler)
[].append(start(len("ab")))
sys.setprofile(None)
