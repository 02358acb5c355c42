# The message names the first C type on the way that the int does not fit.
from array import array

for c in "bBhHiIlLqQ":
    for v in (2**63, 2**64, -(2**63) - 1, 2**40, -(2**40), 70000, -70000):
        try:
            array(c, [v])
        except OverflowError as e:
            print(c, v, e)
