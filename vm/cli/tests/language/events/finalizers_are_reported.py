"""A listener is told of the finalizers that the program sets off, and not of its own."""

import sys


class Victim:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        freed.append(self.name)


def listener(frame, event, argument):
    litter = Victim("the listener's")
    print(event, frame.f_code.co_name, litter.name)


def fail():
    [Victim("on the stack"), sys.setprofile(listener), missing]


def inner():
    try:
        yield
    finally:
        freed.append("inner")


def outer():
    for item in inner():
        yield item


freed = []
try:
    fail()
except NameError:
    sys.setprofile(None)

generator = outer()
next(generator)
sys.setprofile(listener)
generator.close()
sys.setprofile(None)
print([name for name in freed if name != "the listener's"])
