# A table of more than 128 slots keeps the map of those in use outside the object.
from zlib import crc32


def digest(keys):
    return len(keys), crc32(repr(list(keys)).encode())


for size in [4, 5, 19, 76, 77, 308]:
    left, right = {n * 37 for n in range(size)}, {n * 74 + 0.0 for n in range(size)}
    left.discard(37)
    print(digest(left | right), digest(right & left), digest(left - right), digest(left ^ right))
    copy = left.copy()
    copy |= right
    print([copy.pop() for _ in range(3)], digest(copy), digest(frozenset(copy)))
    copy.clear()
    copy.add(1)
    print(copy)


class Clearing:
    def __hash__(self):
        return 0

    def __eq__(self, other):
        source.clear()
        return False


source = {Clearing()}
target = {0, 1}
target |= source
print(len(target), len(source))

words = {"heron"}
print(
    "".join(["her", "on"]) in words, "heron" in words, "egret" in words, sorted(set("abracadabra"))
)
