import random
import zlib

text = b"".join(b"line %d of %d\n" % (n, n * n % 89) for n in range(500))
noise = random.Random(1).randbytes(40_000)
large = (text + noise) * 4


def show(label, packed):
    print(label, len(packed), zlib.crc32(packed))


for level in range(10):
    show(level, zlib.compress(text, level))
for level in (0, 1, 6):
    show(level, zlib.compress(large, level, 31))
    for mode in (zlib.Z_PARTIAL_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH, zlib.Z_BLOCK):
        stream = zlib.compressobj(level)
        parts = [stream.compress(large), stream.flush(mode), stream.compress(text), stream.flush()]
        show([len(part) for part in parts], b"".join(parts))
for strategy in range(5):
    stream = zlib.compressobj(6, zlib.DEFLATED, -9, 1, strategy, text[:300])
    show(strategy, stream.compress(text) + stream.flush())

# A flush that ends near the end of the output buffer is marked twice.
stream = zlib.compressobj()
print([len(stream.compress(noise[:n]) + stream.flush(zlib.Z_FULL_FLUSH)) for n in range(1010, 1020)])
