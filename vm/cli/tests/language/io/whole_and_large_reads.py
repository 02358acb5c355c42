import io
import os
import tempfile
from zlib import crc32

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "data")
    for size in [0, 1, 70_000, 600_000]:
        data = (bytes(range(251)) * (size // 251 + 1))[:size]
        with open(path, "wb") as file:
            print(file.write(data[:5]), file.write(bytearray(data[5:])), end=" ")
        with open(path, "rb") as file:
            start = file.read(3)
            print(start + file.read() == data, file.read(), end=" ")
            file.seek(1)
            print(crc32(file.read(1 << 19)), file.tell(), len(file.read(1 << 20)), end=" ")
        with open(path, "rb", buffering=0) as file:
            file.seek(size + 5)
            print(file.readall())

    # Whether a file is open is known without asking, however it came to be closed.
    for close in [
        lambda it: it.buffer.raw.close(),
        lambda it: it.buffer.close(),
        io.TextIOWrapper.detach,
    ]:
        text = open(path, "w+", encoding="utf-8")
        buffer = text.buffer
        close(text)
        for write in [lambda: text.write("a"), text.readline, lambda: buffer.write(b"a")]:
            try:
                print(write())
            except ValueError as error:
                print(error)
        buffer.close()

    with open(path, "w+b") as file:
        file.write(b"abcdef")
        file.seek(0)
        file.read(2)
        file.write(b"XY")
        file.seek(0)
        print(file.read())

for newline in ["\n", "\r\n", "", None]:
    stream = io.StringIO("é", newline)
    print("a\r", 1, file=stream)
    stream.write("x" * 70 + "\n")
    stream.seek(0)
    print([len(line) for line in stream], stream.newlines)
