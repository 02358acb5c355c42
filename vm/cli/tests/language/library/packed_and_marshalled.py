import marshal
import math
import pickle
import struct
import threading

for layout, values in [
    ("<0i2H0s3sx?", (1, 65535, b"", b"abcd", 2)),
    (">bqd4p", (-128, -(2**63), 1.5, b"long")),
    ("!Qfe", (2**64 - 1, 2, -0.5)),
    ("", ()),
]:
    packed = struct.pack(layout, *values)
    print(packed.hex(), struct.unpack(layout.encode(), packed))
for layout, value in [("B", 256), ("<h", -32769), ("<f", 1e39), ("i", 1.0)]:
    try:
        struct.pack(layout, value)
    except (struct.error, OverflowError) as error:
        print(error)

# What only one container holds gets no reference number. All that is shared stays so.
row = ["x" * 3]
data = [row, {"again": row, "alone": [1]}, (row,), ["".join("ab")] * 2]
data.append(data)
del row
for module in marshal, pickle:
    copy = module.loads(module.dumps(data))
    print(copy, copy[0] is copy[1]["again"] is copy[2][0], copy[3][0] is copy[3][1])
for damaged in [b"\x80\x04K\x01a.", b"\x80\x04](K\x01(e.", b"\x80\x04}(K\x01u.", b"\x80\x04]e."]:
    try:
        pickle.loads(damaged)
    except pickle.UnpicklingError as error:
        print(error)

print([math.hypot(3 * unit, 4 * unit) for unit in (5e-324, 2e-308, 1.0, 2.0**1021)])
print(math.hypot(math.nan, math.inf), math.hypot(1, math.nan), math.fsum([1e100, 1.0, -1e100, 0.1]))

local = threading.local()
local.name = "main"
worker = threading.Thread(
    target=lambda: print(hasattr(local, "name"), setattr(local, "name", "other"))
)
worker.start()
worker.join()
local.count = 1
print(local.name, local.__dict__)

view = memoryview(bytes(range(12)))
print(view[2:9][::-3].tolist(), view.cast("B", (3, 4))[1:].tolist(), view[5:2].tolist())
for start in range(4):
    part = b"heron"[start : start + 3]
print(part, b"heron"[start::-2])
