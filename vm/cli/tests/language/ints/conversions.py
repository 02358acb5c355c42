print(int("-0x_ff", 0), int(b" 12 "), int("٤٢"), int(1e20), int(-2.9))
print([round(n, -1) for n in (5, 15, -25, 26, 10**20 + 5)], round(2.5), round(2.675, 2))
print(pow(3, -1, 7), pow(-2, 10**30, -1000), (-(2**70)).bit_length(), (2**70 - 1).bit_count())
for number in (0, -1, 127, 128, -128, -129):
    try:
        print(int.from_bytes(number.to_bytes(1, signed=True), signed=True))
    except OverflowError as error:
        print(error)
print((0.375).as_integer_ratio(), (0.0).as_integer_ratio(), float.fromhex((0.1).hex()))
print(complex("(1-2j)") ** 2, 1 - 0j, -0.0 * 1j, complex(1, 2) / 2, hash(1 + 2j))
try:
    str(10**4300)
except ValueError as error:
    print(error, len(str(10**4300 - 1)))

for number in 10**4300 - 1, 10**4300, 1 << 14284, 1 << 14285:
    try:
        print(len(str(number)))
    except ValueError as error:
        print(error)
