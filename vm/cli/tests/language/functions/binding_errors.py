# What is said when arguments do not fit.
def none(): pass
def two(a, b): pass
def mixed(a, /, b, c=3, *, key, other=5): return a, b, c, key, other
def everything(a, /, *rest, key=0, **more): return a, rest, key, more
def three(alpha, beta, gamma): pass


class Point:
    def __init__(self, x):
        return x


calls = [
    lambda: none(1), lambda: two(), lambda: two(1), lambda: two(1, 2, 3), lambda: two(1, a=1),
    lambda: three(), lambda: three(1, 2, gama=3), lambda: mixed(1, 2), lambda: mixed(a=1, b=2),
    lambda: mixed(1, 2, 3, 4, key=1), lambda: mixed(1, key=0, b=2), lambda: two(*1),
    lambda: everything(1, 2, 3, a=4, key=5), lambda: two(**1), lambda: two(**{1: 2}),
    lambda: two(a=1, **{"a": 2}), lambda: two(*"a", *None), lambda: Point(), lambda: Point(1),
]
for call in calls:
    for _ in range(5):
        try:
            outcome = call()
        except TypeError as error:
            outcome = error
    print(outcome)
