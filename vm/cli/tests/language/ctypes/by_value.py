"""Each record is passed as the scalars that these functions of libm really take and return.

CPython gets the first wrong, so the expected output is the arithmetic's.
"""

from ctypes import *

libm = CDLL("libm.so.6")


class Extended(Structure):
    _fields_ = [("value", c_longdouble)]


class Reals(Union):
    _fields_ = [("value", c_double), ("halves", c_float * 2)]


class Mixed(Union):
    _fields_ = [("value", c_long), ("real", c_double)]


class Bits(Structure):
    _fields_ = [("value", c_int, 12), ("rest", c_int, 20)]


print(CFUNCTYPE(Extended, Extended)(("sqrtl", libm))(Extended(9)).value)
print(CFUNCTYPE(Reals, Reals)(("sqrt", libm))(Reals(16)).value)
print(CFUNCTYPE(Mixed, Mixed)(("labs", libm))(Mixed(-5)).value)
print(CFUNCTYPE(Bits, Bits)(("abs", libm))(Bits(-6, -1)).value)
