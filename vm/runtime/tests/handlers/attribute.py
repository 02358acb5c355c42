import collections
import math

Point = collections.namedtuple("Point", "x y")


class Base:
    kind = "base"

    def __init__(self):
        self.size = 1

    @property
    def area(self):
        return self.size

    @area.setter
    def area(self, value):
        self.size = value

    def grow(self, by):
        return by


class Square(Base):
    def grow(self, by):
        return super().grow(by)


class Circle(Base):
    def __init__(self):
        self.radius = self.size = 2


class Ring(Base):
    pass


def monomorphic(shape, point):
    shape.size = shape.size + shape.area
    shape.area = 2
    shape.grow(1)
    return shape.kind, Base.kind, point.x, math.pi, math.floor(shape.size), Base.__name__


def uniform(shape):
    shape.size = shape.size
    return shape.grow(1)


def polymorphic(shape):
    shape.size = shape.size
    return shape.grow(1)


for turn in range(200):
    monomorphic(Base(), Point(1, 2))
    uniform([Base, Ring][turn % 2]())
    polymorphic([Square, Circle][turn % 2]())
SHOWN = [monomorphic, uniform, polymorphic]
SHOWN += [Base.__init__, Square.grow]
