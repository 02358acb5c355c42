# Objects of over a mebibyte get their memory in another way than smaller ones.
import gc
import weakref
import zlib

pattern = bytes(range(127)) * 20_000
kept = []
for size in (1 << 20) - 64, 1 << 20, (1 << 20) + 1, 2_000_003, 1_100_000, 2_500_000:
    kept = [pattern[:size], pattern[:size].decode() + "é", *kept[:2]]
    print([zlib.crc32(it if isinstance(it, bytes) else it.encode()) for it in kept])


class Node:
    pass


node = Node()
node.ring = (None,) * 200_000 + (node,)
probe = weakref.ref(node)
del node
gc.collect()
print(probe())
