# Numbers and strings are formatted when the string is built. Nothing may show that.
class Shouting(str):
    def __format__(self, spec):
        return str.__format__(self.upper(), spec) + "!"


class Counter:
    count = 0

    def __format__(self, spec):
        Counter.count += 1
        return str(Counter.count)


def row(value):
    return f"[{value:>6}|{value}|{value:<3}]"


def note(text):
    print("evaluated", text)
    return text


def fails_early(value):
    return f"{value:d} {note('later piece')}"


def rebinds(x):
    return f"{x}{(x := x + 1):02}{x}"


def suspends(x):
    yield f"{x:.1f}-{(yield x)}-{x}"


for _ in range(50):
    row(1), fails_early.__name__, rebinds(1)
for value in 12, -2.5, 1e300, "ab", "ü", True, 2**70, Shouting("hi"), Counter(), float("nan"):
    print(row(value))
for value in 3, 3.0, "3", (3,):
    try:
        print(fails_early(value))
    except (ValueError, TypeError) as error:
        print(type(error).__name__, error)
print(rebinds(8))
generator = suspends(2)
print(next(generator), generator.send((1, 2)))
items = [1]
print(f"{items}{items.append(2)}{items}", f"{65:c}{(1,)}{0x1F600:c}", f"{1:5000}|".count(" "))
