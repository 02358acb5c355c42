import math

for number in (0, 255, -(2**62), 2**64 - 1, 2**64, -(2**128) + 1, 3**100):
    print(hex(number), oct(number), f"{number:#_b}"[-30:], hash(number), number // 7)
    assert int(hex(number), 16) == int(bin(number), 0) == int(str(number)) == number

for text in ("-12", "007", "9" * 18, "9" * 19, " 1", "+1", "1_0", "-", "1-"):
    try:
        print(int(text), end=" ")
    except ValueError:
        print("refused", end=" ")
print()

# Results of up to 128 bits are found by another method than larger ones.
for n in (0, 20, 67, 131, 132, 200):
    for k in {0, min(n, 1), min(n, 16), min(n, 17), n // 2, n}:
        falling = math.prod(range(n - k + 1, n + 1))
        assert math.perm(n, k) == falling
        assert math.comb(n, k) == falling // math.factorial(k)
print(math.comb(2**61, 2), math.comb(3, 4), math.factorial(20), math.factorial(21))
print(math.lcm(2**63, 3**39, 10), [divmod(a, b) for a in (7, -7, -(2**62)) for b in (2, -1)])
