# A warm function sees each way of rebinding a global that it had taken for a constant.
import builtins
import sys
import types

settings = types.ModuleType("settings")
settings.rate = 2
settings.scale = lambda n: n


class Limits:
    most = 10

    @classmethod
    def name(cls):
        return cls.__name__


def step(n):
    return n + 1


A = B = C = D = E = F = G = 1
Wanted = int


def read(n=3):
    kind = "wanted" if isinstance(n, Wanted) else "other"
    text = "abc"
    return (
        (A, B, C, D, E, F, G),
        (step(n), len(text), abs(n), kind),
        (settings.rate, settings.scale(n), Limits.most, Limits.name()),
    )


def assign(value):
    global A
    A = value


def set_attribute(target, value):
    target.G = value


def show():
    first = read()
    assert all(read() == first for _ in range(60))
    print(first)


class Plain:
    pass


class Lazy(types.ModuleType):
    def __getattribute__(self, name):
        return 7 if name == "rate" else super().__getattribute__(name)


this, plain = sys.modules[__name__], Plain()
plain.__dict__ = {"G": 0}
for _ in range(60):
    set_attribute(plain, 0)
changes = [
    lambda: assign(2),
    lambda: globals().__setitem__("B", 2),
    lambda: globals().update(C=2),
    lambda: setattr(this, "D", 2),
    lambda: exec("E = 2", globals()),
    lambda: globals().__ior__({"F": 2}),
    lambda: (setattr(plain, "__dict__", globals()), read(), set_attribute(plain, 2)),
    lambda: [assign(k) or print(read()[0][0], end=" ") for k in range(20)],
    lambda: setattr(this, "step", lambda n, by=5: n + by),
    lambda: setattr(step, "__code__", (lambda n, by=0: -n - by).__code__),
    lambda: setattr(this, "Wanted", str),
    lambda: setattr(builtins, "abs", lambda n: "abs"),
    lambda: setattr(this, "len", lambda text: "len"),
    lambda: delattr(this, "len"),
    lambda: setattr(settings, "rate", 3),
    lambda: vars(settings).update(scale=str),
    lambda: setattr(settings, "__class__", Lazy),
    lambda: setattr(Limits, "most", 11),
    lambda: setattr(Limits, "name", staticmethod(lambda: "static")),
    lambda: setattr(this, "Limits", type("Other", (), {"most": 12, "name": classmethod(repr)})),
]
show()
for change in changes:
    change()
    show()
