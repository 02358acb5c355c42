import io
import os
import tempfile
import warnings

warnings.simplefilter("ignore", ResourceWarning)

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "file")
    with open(path, "w+b", buffering=4) as file:
        file.write(b"0123456789\nabc")
        file.seek(2)
        print(file.read(1), file.write(b"__"), file.tell(), file.readline(), file.seek(-2, 1), file.read())
        print(file.truncate(6), file.seek(0), file.read(), file.mode)

    with open(path, "a", newline="\r\n") as file:
        print("more", file=file)
    with open(path, "rb") as file:
        print(file.read())

    open(path, "w").write("kept")
    print(open(path).read(), [entry.name for entry in os.scandir(folder) if entry.is_file()])

    for action in (
        lambda: open(path, "x"),
        lambda: open(folder),
        lambda: open(path + "\0"),
        lambda: open(path, "rw"),
        lambda: open(path, "rb", encoding="utf-8"),
        lambda: open(path).write("text"),
        lambda: file.read(),
    ):
        try:
            action()
        except (OSError, ValueError) as error:
            print(type(error).__name__, str(error).replace(folder, "folder"))


class Recorder:
    def __init__(self):
        self.writes = []

    def writable(self):
        return True

    def write(self, data):
        self.writes.append(bytes(data[:3]))
        return len(self.writes[-1])


class Raw(Recorder, io.RawIOBase):
    pass


raw = Raw()
with io.BufferedWriter(raw, 4) as writer:
    writer.write(b"ab")
    writer.write(b"cdefghij")
print(raw.writes, raw.closed)
