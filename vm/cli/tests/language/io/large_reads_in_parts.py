# A large read from a stream that is written in Python is put together from many calls.
import io
import zlib


class Trickle(io.RawIOBase):
    def __init__(self, data, keeps_views=False):
        self.data, self.views = io.BytesIO(data), [] if keeps_views else None

    def readable(self):
        return True

    def readinto(self, room):
        if self.views is not None:
            self.views.append(room)
        return self.data.readinto(room[:70_001])


data = bytes(range(251)) * 3000
for keeps_views in (False, True):
    stream = io.BufferedReader(Trickle(data, keeps_views))
    parts = [stream.read(5), stream.readline(), stream.read(400_000), stream.read(3), stream.read(9 << 20)]
    print([len(part) for part in parts], b"".join(parts) == data, stream.read(1 << 20))

stream = io.BytesIO()
for turn in range(50):
    stream.write(data[:turn])
    if turn % 9 == 0:
        kept = stream.getvalue()
print(len(kept), zlib.crc32(kept), zlib.crc32(stream.getvalue()))
