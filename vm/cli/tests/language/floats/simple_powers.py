# Small whole and half exponents are not left to the C library, but give what it would.
import math

for exponent in [2, 3, 4, 0.5, 1.5, -0.5, -1, -1.5, -2, -4]:
    print(exponent, [base**exponent for base in (4.0, 0.25, 1.0, 2.0**-98, 2.0**200, math.inf)])
    print([math.pow(16, exponent), math.isnan(math.nan**exponent), type((-4.0) ** exponent).__name__])
print((-3.0) ** 3, (-2.0) ** -3, (-0.0) ** 3, (-0.0) ** 0.5, 1e-200**2)
