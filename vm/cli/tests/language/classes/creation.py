def attempt(action):
    try:
        print(action())
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        print(type(error).__name__, error, *getattr(error, "__notes__", ()))


class Plain:
    def method(self):
        return __class__

    def __eq__(self, other):
        return True


print(list(vars(Plain)), Plain.__hash__, Plain().method())


class Slotted:
    __slots__ = ("b", "__private", "a", "__weakref__")


print([name for name in vars(Slotted) if name.strip("_") in ("a", "b", "Slotted__private")])
attempt(lambda: type("A", (), {"__slots__": ["x"], "x": 1}))
attempt(lambda: type("A", (), {"__slots__": ["not a name"]}))
attempt(lambda: type("A", (int,), {"__slots__": ["x"]}))
attempt(lambda: type("A", (), {"__qualname__": 1}))
attempt(lambda: type("A", (int, str), {}))
attempt(lambda: type("A", (bool,), {}))
attempt(lambda: type("A", (list[int],), {}))
attempt(lambda: type("A", (), {}, unexpected=1))
attempt(lambda: type("A", ()))
attempt(lambda: Plain(1))
attempt(lambda: object.__new__(list))
attempt(lambda: setattr(int, "x", 1))
attempt(lambda: object.__setattr__(Plain, "x", 1))


class Failing:
    def __set_name__(self, owner, name):
        raise ValueError(name)


attempt(lambda: type("Owner", (), {"field": Failing()}))


class Reversed(type):
    def mro(cls):
        return super().mro()[::-1]


print(Reversed("Backwards", (Plain,), {}).__mro__)


class Annotated:
    x: int
    y: "str" = ""


class Child(Annotated):
    pass


print(Annotated.__annotations__, Child.__annotations__, Child.__annotate__)
