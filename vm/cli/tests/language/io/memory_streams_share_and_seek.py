"""BytesIO never changes bytes that it shares, and StringIO finds any position in any text."""
import io
import random
import zlib

random.seed(3)
for _ in range(40):
    start = bytes(random.randrange(50))
    stream, seen, copies = io.BytesIO(start), [start], [bytes(bytearray(start))]
    for _ in range(60):
        match random.randrange(6):
            case 0: stream.seek(random.randrange(120))
            case 1 | 2: stream.write(random.randbytes(random.randrange(30)))
            case 3: stream.truncate(random.randrange(150))
            case 4:
                with stream.getbuffer() as view:
                    view[:1] = b"!"[: len(view)]
            case 5:
                seen.append(stream.getvalue())
                copies.append(bytes(bytearray(seen[-1])))
                if random.randrange(2):
                    del seen[-1], copies[-1]
    assert seen == copies
    print(zlib.crc32(stream.getvalue()), end=" ")
print()

for newline in None, "", "\n", "\r", "\r\n":
    log = []
    for alphabet in ("ab\n\r", "aé€😀\n\r\udc80") * 10:
        def text(most):
            return "".join(random.choices(alphabet, k=random.randrange(most)))

        stream = io.StringIO(text(400), newline=newline)
        for _ in range(30):
            match random.randrange(8):
                case 0: stream.seek(random.randrange(500))
                case 1: stream.seek(0, 2)
                case 2: stream.write(text(20))
                case 3: log.append(stream.read(random.randrange(100)))
                case 4 | 5: log.append(stream.readline(random.randrange(-1, 9)))
                case 6: stream.truncate(random.randrange(100, 600))
                case 7: log.append(stream.tell())
        log.append(stream.getvalue())
    print(repr(newline), zlib.crc32(ascii(log).encode()))
