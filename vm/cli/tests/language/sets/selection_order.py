# A difference or an intersection has CPython's order, whether or not its keys collide.
import hashlib

digest = hashlib.sha256()
for count in range(80):
    for stride in (1, 3, 8, 32, 33):
        keys = frozenset(range(0, count * stride, stride))
        others = {it for it in keys if it % 5 == 2} | set(range(-count, 0))
        for result in (keys - others, keys & (keys - others), set(keys) - others):
            grown = set(result)
            grown.update([1000, 1032])
            digest.update(repr((list(result), list(grown))).encode())
print(digest.hexdigest())
print(list(frozenset(range(20, 50)) - frozenset(range(20, 30)) - frozenset(range(40, 50))))
