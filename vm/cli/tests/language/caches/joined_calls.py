def double(x, factor=2):
    return x * factor


class Base:
    def area(self, scale=1):
        return self.size * scale


kinds = [type(f"Kind{index}", (Base,), {}) for index in range(12)]
shapes = [kind() for kind in kinds]
for index, shape in enumerate(shapes):
    shape.size = index
Wanted = Base


def use(shape, items):
    shape.size = shape.size
    if isinstance(shape, Wanted):
        return double(shape.size), double(items), shape.area(), len(items)
    return "unwanted"


def show(count):
    results = [use(shape, "ab") for _ in range(20) for shape in shapes[:count]]
    print(results[-count], results[-1])


for count in 1, 3, 8, 12:
    show(count)
double.__defaults__ = (3,)
Base.area.__defaults__ = (10,)
show(3)
kinds[2].area = lambda self: "own"
show(3)
shapes[0].area = lambda: "shadowed"
show(2)
double = str
show(1)
len = lambda items: "length"
show(1)
del len
Wanted = kinds[1], kinds[2]
show(3)
isinstance = lambda *_: False
show(2)


def pair(first, second=0, third=0):
    return first, second, third


def swapped(first, third=0, second=0):
    return first, second, third


def only(first, second=0, /, third=0):
    return first, second, third


for function in pair, pair, pair, pair, swapped, pair, only:
    try:
        print(function(1, second=2))
    except TypeError as error:
        print(error)
