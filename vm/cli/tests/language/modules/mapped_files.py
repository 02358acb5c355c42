import mmap
import re
import tempfile


def attempt(action, *arguments):
    try:
        print(action(*arguments))
    except Exception as error:
        print(repr(error))


with tempfile.TemporaryFile(buffering=0) as file:
    attempt(mmap.mmap, file.fileno(), 0)
    file.write(b"one\ntwo\n")
    with mmap.mmap(file.fileno(), 0) as mapped:
        print(mapped.readline(), mapped.find(b"o"), mapped.rfind(b"o", 0, 3), mapped[::-2], mapped)
        mapped[:3] = b"ONE"
        with memoryview(mapped) as view:
            view[4] = ord("T")
            attempt(mapped.close)
            attempt(mapped.resize, 4)
        print(re.findall(rb"[A-Z]+", mapped), list(mapped)[:2], b"T" in mapped)
        mapped.resize(10)
        mapped.move(8, 0, 2)
        attempt(mapped.write, b"far too long")
        attempt(mapped.seek, 11)
    attempt(len, mapped)
    for access in mmap.ACCESS_READ, mmap.ACCESS_COPY:
        with mmap.mmap(file.fileno(), 0, access=access) as mapped:
            attempt(mapped.write, b"xx")
            attempt(memoryview(mapped).__setitem__, 0, 0)
    file.seek(0)
    print(file.read())
