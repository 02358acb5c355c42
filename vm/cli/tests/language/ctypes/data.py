import pickle
from ctypes import *


def fails(work):
    try:
        work()
    except Exception as error:
        print(type(error).__name__, error)


print(c_ubyte(259), c_short(1 << 15), c_ulong(-1), c_float(0.1), c_bool([1]), c_wchar("🐍"))
print([c_longdouble(x).value for x in (0.0, -1.5, 5e-324, 3e-310, 1.7e308, float("inf"))])
print(c_double_complex(1 - 2j).value, bytes(c_uint32.__ctype_be__(0x01020304)))


class Header(BigEndianStructure):
    _fields_ = [("version", c_uint16, 4), ("delta", c_int16, 5), ("port", c_uint16), ("tag", c_char * 4)]


header = Header(6, -3, 8080, b"ab")
print(bytes(header).hex(), header.version, header.delta, header.tag, Header.delta)
print(pickle.loads(pickle.dumps(header)).port, Header.from_buffer_copy(b"x" + bytes(header), 1).delta)
fails(lambda: setattr(header, "tag", b"too long"))
fails(lambda: setattr(Header, "_fields_", []))


class Number(Union):
    _fields_ = [("whole", c_uint32), ("real", c_float)]


class Node(Structure):
    _anonymous_ = ["number"]


Node._fields_ = [("number", Number), ("name", c_char_p), ("next", POINTER(Node))]
first = Node(name=b"first" * 2, next=pointer(Node(real=1.0, name=b"last" * 2)))
print(sizeof(Node), first.name, first.next[0].name, hex(first.next.contents.whole))
fails(lambda: first.next[0].next[0])

grid = (c_int * 3 * 2)((1, 2, 3), (4, 5, 6))
print(grid[1][::-1], cast(grid, POINTER(c_int))[1:5], c_int * 3 is type(grid[0]))
for value in grid, grid[0], header, c_double():
    view = memoryview(value)
    print(view.shape, view.itemsize, view.nbytes, view.format if value is not header else "")
fails(lambda: grid[2])

shared = bytearray(8)
(c_uint16 * 3).from_buffer(shared, 2)[1] = 0x0201
print(shared)
text = create_unicode_buffer("naïve", 8)
memmove(byref(text, 8), "i", 4)
print(text.value, wstring_at(text, 2), string_at(text, c_int(5)), py_object(shared).value is shared)
