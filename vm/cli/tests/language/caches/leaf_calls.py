import sys


class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y
        self.tag = "p"

    def get(self):
        return self.x

    def itself(self):
        return self

    @property
    def second(self):
        return self.y


class Slotted:
    __slots__ = ("x",)

    def __init__(self, x, unused):
        self.x = x
        self.x = x

    def get(self):
        return self.x


class Noisy:
    def __del__(self):
        print("dropped")


def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        names = []
        trace = error.__traceback__
        while trace := trace.tb_next:
            names.append(trace.tb_frame.f_code.co_name)
        return type(error).__name__, names


def use(point):
    return point.get(), point.itself() is point, point.second


def make(x):
    point = Point(x, [x])
    return list(vars(point).items()) if x == 9 else use(point)


print([make(x) for x in range(10)][-2:])

# The getter's own cache misses, and then its attribute is gone.
point = Point(1, 2)
point.__dict__["x"] = 5
print(use(point))
del point.x
print(attempt(use, point))

# A store in the middle of the initializer starts to run Python code.
Point.y = property(lambda self: "read", lambda self, value: print("set", sys._getframe(1).f_locals["x"]))
print(make(3))
del Point.y
print([make(x) for x in range(5)][-1])

Point.get.__code__ = (lambda self: "replaced").__code__
Point.__init__.__code__ = (lambda self, x, y: setattr(self, "y", (x, y))).__code__
print(make(4))


def slotted(extra):
    made = Slotted(1, extra())
    print("made", made.get())
    return made


for extra in [list] * 4 + [Noisy]:
    last = slotted(extra)
read = lambda it: it.get()
print([read(last) for _ in range(5)])
del last.x
print(attempt(read, last))

calls = []
last.x = 2
sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
read(last)
sys.setprofile(None)
print(calls)
