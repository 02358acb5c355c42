# One site sees attributes kept in every way, and then the classes change.
import sys


class Own:
    def __init__(self): self.pad, self.x = 0, "own"
class Slot:
    __slots__ = "x",
    def __init__(self): self.x = "slot"
class Shared: x = "shared"
class Computed: x = property(lambda self: "property")
class Fallback:
    def __getattr__(self, name): return "fallback"
class InDict(Own):
    def __init__(self): super().__init__(); vars(self)
class Static: x = staticmethod("static")
class Crowded:
    def __init__(self):
        for n in range(100): setattr(self, f"a{n}", n)
        self.x = "crowded"


sys.x = "module"
objects = [Own(), Slot(), Shared(), Computed(), Fallback(), InDict(), Crowded(), Shared, Static, sys]
objects += [type("Sub", (Own,), {})() for _ in range(20)]


def read():
    for _ in range(300):
        seen = [it.x for it in objects]
    print(seen[:11])


read()
Shared.x = "rebound"
Own.x = property(lambda self: "overrides")
objects[3].__class__ = Shared
objects[4].x = sys.x = "assigned"
read()
del Own.x
objects[5].__dict__ = {"other": 1, "x": "replaced"}
objects[2].x = "shadows"
read()
del objects[1].x
try:
    read()
except AttributeError as error:
    print(error)
