from fractions import Fraction

print(sum([0.1] * 10), sum([1e100, 1, -1e100], 0.0), sum([2**62, 2**62, True]), sum([1, 0.5, 1j, 2]))
print(sum([-0.0], -0.0), sum([[1], [2]], []), sum([1, Fraction(1, 3)]), sum([1e308, 1e308]))
print(min(1, 1.0), max(1, 1.0), min("bb", "a", "c", key=len), max([], default=None), sorted("bca", reverse=True))
print(pow(3, -1, 7), pow(base=2, exp=3), divmod(-7, 2), round(2.5), round(1234, -2), abs(-0.0))
print(bin(-5), oct(2**70), hex(-(2**70)), hex(True), ascii(chr(0xD800)), ord(b"a"), ord("\U0001f600"))
print(list(iter([3, 2, 1, 0].pop, 2)), next(iter(()), "default"), any([]), all([]))

for action in (
    lambda: sum(["a"], ""),
    lambda: min([]),
    lambda: max(1, 2, default=0),
    lambda: pow(2.0, 2, 3),
    lambda: chr(0x110000),
    lambda: ord("ab"),
    lambda: round("1"),
    lambda: getattr(1, 2),
    lambda: vars(1),
    lambda: next([]),
    lambda: bool(NotImplemented),
):
    try:
        action()
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error)
