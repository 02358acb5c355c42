# A result that is carried to the next op must land in its slot when that op meets something new.
class Box:
    def __init__(self, value):
        self.value = value


class Noisy(float):
    def __del__(self):
        print("freed")


def floats(a, b, c):
    return a * b + c, c - a / b, (a * a * a) / (b * b) ** c, a * b * 0.0


def loads(box, items):
    return box.value.value + items[0], items[0] < box.value.value, not box.value.value


def temporary(value):
    return Box(Box(value)).value.value * 2


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ArithmeticError, TypeError, AttributeError) as error:
        return type(error).__name__


for _ in range(20):
    floats(1.5, 2.5, 3.5), loads(Box(Box(1)), [2]), temporary(1)
for arguments in (1e30, 1e30, 1), (1e-30, 1e30, 2**70), (2.0, 0.0, 1.0), (1.5, 2.5, "c"), (3, 4, 1j), (1e300, 1.0, 1.0):
    print(outcome(floats, *arguments))
for box, items in (Box(Box("a")), ["b"]), (Box(Box(0.0)), (2**80,)), (Box(1), [1]), (Box(Box([])), {0: [1]}):
    print(outcome(loads, box, items))
print(temporary(Noisy(1.5)))
