import cmath
import math
import random

print(math.fsum([0.1] * 10), math.sumprod([0.1] * 10, [1] * 10), math.hypot(3, 4), math.log(10**400))
print(math.comb(70, 35), math.perm(20, 3), math.isqrt(10**41), math.gcd(2**70, 12), math.lcm(4, 6, 10))
print(math.nextafter(0.0, -1), math.ulp(1.0), math.modf(-2.5), math.gamma(5), cmath.sqrt(-4))
for function, argument in [(math.sqrt, -1), (math.log, 0), (math.exp, 1000), (math.floor, math.nan)]:
    try:
        function(argument)
    except (ValueError, OverflowError) as error:
        print(repr(error))

generator = random.Random(2**40)
print(generator.random(), generator.getrandbits(70), generator.sample(range(100), 4))

for count in -1 << 100, 1 << 60, 1 << 100:
    try:
        random.getrandbits(count)
    except (ValueError, MemoryError, OverflowError) as error:
        print(type(error).__name__)
