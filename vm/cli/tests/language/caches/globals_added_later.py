"""A warm function sees a new global that hides a builtin, however many others came before it."""
import builtins

rate = 1


def read():
    return abs(-2), rate, any(x for x in "a"), tuple(x for x in "a")


def show():
    [seen] = {repr(read()) for _ in range(100)}
    return seen


for count in range(40):
    show()
    globals()[f"unrelated{count}"] = count
    rate += 1
    assert read()[1] == count + 2
    globals()["abs"] = str
    assert read()[0] == "-2"
    del globals()["abs"]
print(show())
builtins.any, tuple = list, set
print(show())
