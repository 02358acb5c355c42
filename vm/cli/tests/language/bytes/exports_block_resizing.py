data = bytearray(range(8))
with memoryview(data) as view:
    view[1:5] = view[0:4]
    view[::-2] = b"abcd"
    print(view.cast("B", (2, 4)).tolist(), view[::3].hex("-"), view == bytes(data))
    try:
        data.append(0)
    except BufferError as error:
        print(error)
data.extend(data)
del data[:3], data[::2]
print(data)


class Exporter:
    def __buffer__(self, flags):
        return memoryview(b"lent")

    def __release_buffer__(self, view):
        print("given back")


view = memoryview(Exporter())
print(view.tobytes())
view.release()
print("done")
