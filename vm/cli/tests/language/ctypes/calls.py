import errno
import sys
from ctypes import *

libc, libm = CDLL("libc.so.6", use_errno=True), CDLL("libm.so.6")

# Whatever its length, a `bytes` object ends in a NUL, at an address that lasts as long as it does.
libc.strchr.restype = c_void_p
texts = [b"x" * size for size in [*range(1, 34), 5000, 70001]]
starts = [libc.strchr(text, ord("x")) for text in texts]
print([string_at(start) for start in starts] == texts)

line = create_string_buffer(40)
libc.snprintf(line, 40, b"%d %s %.2f %ls", -7, b"cats", c_double(2.5), "wide")
print(line.value)

for name, kind, argument in ("sqrtf", c_float, 2), ("sqrtl", c_longdouble, 2), ("csqrt", c_double_complex, -4):
    print(CFUNCTYPE(kind, kind)((name, libm))(argument))
frexp = CFUNCTYPE(c_double, c_double, POINTER(c_int))(("frexp", libm), ((1, "x"), (2, "power")))
print(frexp(x=40.0))


class Quotient(Structure):
    _fields_ = [("whole", c_long), ("rest", c_long)]


class Pair(Structure):
    _fields_ = [("parts", c_float * 2)]


libc.ldiv.argtypes, libc.ldiv.restype = [c_long, c_long], Quotient
libm.cabsf.argtypes, libm.cabsf.restype = [Pair], c_float
print(libc.ldiv(1 << 40, 1000).rest, libm.cabsf(Pair((3, 4))))
try:
    libc.ldiv(1, "2")
except ArgumentError as error:
    print(error)

set_errno(0)
print(libc.close(-1), get_errno() == errno.EBADF)

numbers = (c_int * 5)(3, -1, 4, 1, 5)
order = CFUNCTYPE(c_int, POINTER(c_int), POINTER(c_int))(lambda a, b: b[0] - a[0])
libc.qsort(numbers, 5, 4, order)
print(numbers[:])

sys.unraisablehook = lambda report: print("ignored", report.exc_type.__name__)
CFUNCTYPE(None, c_int)(lambda number: 1 / number)(0)


# A thread that C starts calls back, and waits there for another that does.
@CFUNCTYPE(c_void_p, c_void_p)
def count(depth):
    return in_thread(depth - 1) + 10 if depth else 1


def in_thread(depth):
    thread, result = c_ulong(), c_void_p()
    libc.pthread_create(byref(thread), None, count, c_void_p(depth))
    libc.pthread_join(thread, byref(result))
    return result.value


print(in_thread(2))
