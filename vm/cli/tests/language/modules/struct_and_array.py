import array
import pickle
import struct

packed = struct.pack(">bHq?e3s4pD", -1, 513, -(2**63), 2, 1.5, b"abcd", b"xy", 1j)
print(packed.hex(), struct.unpack(">bHq?e3s4pD", packed), struct.calcsize("bi0q"))
try:
    struct.pack("<H", -1)
except struct.error as error:
    print(error)

numbers = array.array("h", range(-3, 5))
numbers[::2] = numbers[1::2]
del numbers[-1]
numbers.reverse()
print(numbers, pickle.loads(pickle.dumps(numbers)) == numbers, memoryview(numbers)[1])
print(ascii(array.array("w", "aé") * 2))

for layout, value in ("<F", 2.0**200), (">F", 2.0**200), ("P", 2**64):
    try:
        print(struct.pack(layout, value))
    except (OverflowError, struct.error) as error:
        print(error)
