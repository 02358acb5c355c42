"""Each operation gives CPython's digits and flags, on inline coefficients and on long ones."""
from decimal import *

D = Decimal


def show(context, name, *operands):
    context.clear_flags()
    result = getattr(context, name)(*map(D, operands))
    print(name, *operands, "=", result, *(it.__name__ for it, on in context.flags.items() if on))


PAIRS = [
    ("19.99", "-0.07"), ("1", "3"), ("2.400", "2"), ("1e30", "7e-30"), ("0e-5", "-0"),
    ("9" * 38, "9" * 19), ("1." + "0" * 70 + "1", "0." + "9" * 45), ("Inf", "sNaN12"),
]
for precision in 9, 28, 60:
    context = Context(precision, Emin=-99, Emax=99, traps=[])
    for pair in PAIRS:
        for name in "add subtract multiply divide divmod remainder_near quantize power".split():
            show(context, name, *pair)
        for name in "sqrt exp ln log10 normalize next_plus".split():
            show(context, name, pair[0])

for rounding in ROUND_UP, ROUND_DOWN, ROUND_CEILING, ROUND_FLOOR, ROUND_05UP, ROUND_HALF_DOWN:
    context = Context(3, rounding, -5, 5, clamp=1, traps=[])
    for text in "1.005", "-999.5", "1e5", "-1e6", "1.55e-7", "0e9":
        show(context, "plus", text)
    print([str(D(text).quantize(D(1), rounding)) for text in ("2.5", "-2.5", "5.1", "0.4")])

context = Context(9, traps=[])
for name in "shift", "rotate", "scaleb", "logical_xor":
    show(context, name, "110011001", "1")
show(context, "fma", "1.23456789", "9.87654321", "-12.1932631")
print(pow(D("12e40"), 99, 1001), pow(10, 2, D(7)), divmod(-7, D(2)), -D(0), abs(D("-1.0")))

with localcontext(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN):
    print(D(1) / 1024, D("1.44").sqrt(), D(2) ** -70, D(3) ** 300 == 3**300)
    try:
        D(1) / 3
    except MemoryError:
        print("MemoryError")
