"""A slice of a bytearray has its bounds read before the source is, and again after converting."""


class Bound:
    def __index__(self):
        print("bound")
        return 1


def items():
    print("items")
    yield 1


data = bytearray(b"abc")
for source in (items(), b"xy", bytearray(b"z"), data, 5):
    try:
        data[: Bound()] = source
    except TypeError as error:
        print(error)
    print(data)
