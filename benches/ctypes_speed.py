"""Prints the nanoseconds that each use of ctypes takes, to compare two interpreters."""

import ctypes
import random
import time
from collections.abc import Callable

COUNT = 100_000
libc = ctypes.CDLL("libc.so.6")
IntPointer = ctypes.POINTER(ctypes.c_int)


class Point(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_double))


def call_with_an_int() -> None:
    function = libc["abs"]
    function.argtypes = [ctypes.c_int]
    for number in range(COUNT):
        function(number)


def call_with_bytes() -> None:
    function, texts = libc.strlen, [b"x" * size for size in range(50)]
    for text in texts * (COUNT // len(texts)):
        function(text)


def write_and_read_a_field() -> None:
    point = Point()
    for number in range(COUNT):
        point.x = number
        _ = point.y


def write_and_read_an_item() -> None:
    items = (ctypes.c_int * 10)()
    for number in range(COUNT):
        items[5] = number
        _ = items[7]


def make_a_scalar() -> None:
    for number in range(COUNT):
        _ = ctypes.c_uint32(number).value


def make_a_structure() -> None:
    for number in range(COUNT):
        Point(number, 2.0)


def sort_with_a_callback() -> None:
    """It takes about COUNT comparisons."""
    items = (ctypes.c_int * 8500)(*random.Random(1).sample(range(8500), 8500))
    order = ctypes.CFUNCTYPE(ctypes.c_int, IntPointer, IntPointer)(lambda a, b: a[0] - b[0])
    libc.qsort(items, len(items), ctypes.sizeof(ctypes.c_int), order)


def seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


for work in (
    call_with_an_int,
    call_with_bytes,
    write_and_read_a_field,
    write_and_read_an_item,
    make_a_scalar,
    make_a_structure,
    sort_with_a_callback,
):
    print(f"{work.__name__:24} {min(seconds(work) for _ in range(7)) * 1e9 / COUNT:6.0f}")
