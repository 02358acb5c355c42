# Each loop has run long enough to be optimized when something that it has assumed changes.
import gc

HOT = 30_000


def changing(change, work):
    results = []
    source = f"def loop():\n for turn in range({HOT}):\n  step(turn)\n  results.append({work})"
    scope.update(results=results, step=lambda turn: turn == HOT - 2 and exec(change, scope))
    exec(source, scope)
    scope["loop"]()
    print(f"{change:60}", results[-3:])


WORLD = """
SCALE = 2
def scaled(value, extra=1): return value * SCALE + extra
class Shape:
    sides = 3
    def __init__(self, size=1): self.size = size
    def area(self): return self.size * self.sides
    @property
    def double(self): return self.size * 2
class Square(Shape):
    def area(self): return super().area() + 1
class Other(Shape):
    def area(self): return -1
def counter(start):
    def count(step): return start + step
    return count
count, shape, square = counter(5), Shape(2), Square(2)
"""
for change, work in [
    ("SCALE = 0.5", "scaled(3)"),
    ("scaled = abs", "scaled(3)"),
    ("scaled.__defaults__ = (10,)", "scaled(3)"),
    ("scaled.__code__ = (lambda a, b: -a).__code__", "scaled(3)"),
    ("Shape.sides = 4", "shape.area()"),
    ("Shape.area = lambda self: 0", "square.area()"),
    ("Square.__bases__ = (Other,)", "square.area()"),
    ("shape.__class__ = Other", "shape.area()"),
    ("shape.area = lambda: 9", "shape.area()"),
    ("Shape.size = property(lambda self: 7)", "shape.area()"),
    ("Shape.double = property(lambda self: 8)", "shape.double"),
    ("Shape.__init__.__defaults__ = (6,)", "Shape().size"),
    ("Shape.__init__ = lambda self: setattr(self, 'size', 0)", "Shape().size"),
    ("count.__closure__[0].cell_contents = 2**70", "count(1)"),
    ("len = lambda it: 'mine'", "len(results) and len('abc')"),
    ("del Shape, Square, Other; shape = square; gc.collect()", "shape.area()"),
]:
    scope = {"gc": gc}
    exec(WORLD, scope)
    changing(change, work)
