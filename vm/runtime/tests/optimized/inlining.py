class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    @property
    def length(self):
        return self.x * self.x + self.y * self.y


class Shape:
    def is_round(self):
        return False


class Circle(Shape):
    def is_round(self):
        return not super().is_round()


def clamp(value, most=10):
    return most if value > most else value


def listed(value):
    return {value}


def objects(a, b):
    return (a + b).length


def polymorphic(shape):
    if shape.is_round():
        return 1
    return 0


def functions(n):
    return clamp(n) + len(listed(n))


def scaled_by(factor):
    return lambda value: value * factor


def callbacks(callback, n):
    return callback(clamp(most=5, value=n))


for n in range(100):
    callbacks(scaled_by(n), n % 20)
    objects(Vector(1.0, 2.0), Vector(0.5, 0.25))
    polymorphic([Shape, Circle][n % 2]())
    functions(n % 20)

SHOWN = [objects, polymorphic, functions, callbacks]
