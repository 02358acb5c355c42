import copy
import zlib

text = b"".join(b"row %d\n" % n for n in range(400))
for duplicate in (lambda stream: stream.copy(), copy.copy, copy.deepcopy):
    first = zlib.compressobj(zdict=b"row 1")
    start = first.compress(text)
    second = duplicate(first)
    one = start + first.compress(b"one") + first.flush()
    del first
    two = start + second.compress(b"two") + second.flush()

    fresh = duplicate(zlib.decompressobj(zdict=b"row 1"))
    print(fresh.decompress(one) == text + b"one")
    reader = zlib.decompressobj(zdict=b"row 1")
    head = reader.decompress(two + b"tail", 100)
    other = duplicate(reader)
    print(head + reader.decompress(reader.unconsumed_tail) == text + b"two")
    ended = duplicate(reader)
    del reader
    print(head + other.flush() == text + b"two", other.unused_data, ended.eof, ended.unused_data)

    for finished in (second, other):
        try:
            duplicate(finished)
        except ValueError as error:
            print(error)
print(second.flush(zlib.Z_NO_FLUSH), other.flush())
