# Code that an argument runs cannot pull the bytes out from under the method.
array = bytearray(b"%a")
view = memoryview(b"ab")


class Clearing(bytes):
    def __len__(self):
        array.clear()

    __repr__ = __len__


class Releasing(bytes):
    def __len__(self):
        view.release()


for action in (
    lambda: array.hex(Clearing(b":")),
    lambda: array % Clearing(),
    lambda: view.hex(Releasing(b":")),
    lambda: array.translate(b"short", 1),
):
    try:
        action()
    except (BufferError, ValueError) as error:
        print(type(error).__name__, error)


def watching():
    for byte in range(3):
        yield byte
        print(list(array), array.__alloc__() > len(array))


array.__init__(watching())
