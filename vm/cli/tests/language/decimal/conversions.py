"""Decimals as text, as other numbers, and beside other numbers."""
import math
import numbers
import pickle
from decimal import *
from fractions import Fraction

D = Decimal
for source in " 1_000.50\n", "١٢.٣", "-inf", "sNaN007", 0.1, 2**70, True, (1, (0, 1, 2), -9), "1e-7":
    number = D(source)
    print(repr(number), number.as_tuple(), number.to_eng_string(), number.number_class())
    assert str(pickle.loads(pickle.dumps(number))) == str(number)

for source in "1,5", "1e", "1e9999999999999999999", None, (0, (10,), 0), (2, (), 0), [1]:
    try:
        D(source)
    except (ArithmeticError, TypeError, ValueError) as error:
        print(type(error).__name__, error)

SPECS = ["", ".2f", ",.2f", "+015,.1f", "*^14.3e", ".3g", ".1%", "z.0f", "#", "_", ".7_f", "n", "=+9"]
for text in "-1234567.895", "-0.004", "0e4", "12e20", "-NaN":
    print([format(D(text), spec) for spec in SPECS])
print(D("-1234567.5").__format__("014n", {"decimal_point": ",", "thousands_sep": ".", "grouping": "\3\2"}))

number = D("-2.50")
print(int(number), round(number), round(number, 1), math.floor(number), math.ceil(number))
print(float(number), complex(number), number.as_integer_ratio(), float(D("1" * 40 + "e-20")))
print(number == -2.5, number < Fraction(-7, 3), number == -2.5 + 0j, number != D("nan"))
print({hash(number), hash(-2.5), hash(Fraction(-5, 2))}, hash(D("1e100")) == hash(10**100))
print(isinstance(number, numbers.Number), isinstance(number, numbers.Real), D.from_number(0.5))
