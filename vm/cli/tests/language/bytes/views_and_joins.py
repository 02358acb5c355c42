from array import array

numbers = array("h", [1, -2, 3, -4])
view = memoryview(numbers)
for turn in range(3):
    view[-1] = view[turn] * 100
    print(view[::-2].tolist(), view[::-1][0], len(view), view == memoryview(numbers[:]))
for value in (40000, 1.5):
    try:
        view[0] = value
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error)
view.release()
try:
    view[0]
except ValueError as error:
    print(error)
numbers.byteswap()
print(numbers, numbers[::-3], numbers * 0, numbers + numbers[:1])

data = bytearray(b"abcdefghij" * 2)
print(data[::-1], bytes(data)[17:2:-1], b"-".join([data[:2], b"", memoryview(b"z")]))
data[::5] = b"0123"
data[1:3] = data
print(data, data.translate(None, b"abc"), bytes([0, True, 255]), bytes((1, 2)))
for items in ([256], [-1], ["a"]):
    try:
        bytes(items)
    except (TypeError, ValueError) as error:
        print(error)
with memoryview(data):
    try:
        data.append(1)
    except BufferError as error:
        print(error)
