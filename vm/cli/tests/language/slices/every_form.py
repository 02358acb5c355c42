# Two bounds, three bounds, constants and slice objects all agree.
class Index:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


class Shows:
    def __getitem__(self, key):
        return key

    def __setitem__(self, key, value):
        print("set", key, value)

    def __delitem__(self, key):
        print("del", key)


bounds = None, 0, 2, -2, 9, -9, 2**70, -(2**70), Index(1), True
for sequence in [0, 1, 2, 3, 4], (0, 1, 2, 3, 4), "añb€c", "abcde", b"abcde", range(5):
    digest = []
    for start in bounds:
        for stop in bounds:
            assert sequence[start:stop] == sequence[slice(start, stop)]
            for step in None, 2, -1, -3, 2**70:
                assert sequence[start:stop:step] == sequence[slice(start, stop, step)]
                digest.append(len(sequence[start:stop:step]))
    print(sum(digest), sequence[1:], sequence[::-2], sequence[-2:9], sequence[3:1])

shows, a, b = Shows(), 1, "b"
print(shows[a:b], shows[a:b:a], shows[:], shows[a:, ::b], shows[1:2:3])
shows[a:b] = 1
shows[a::b] = 2
del shows[:a]
for bad in lambda: [1][::a - 1], lambda: "x"[b:], lambda: {}[a:b]:
    try:
        bad()
    except (ValueError, TypeError, KeyError) as error:
        print(type(error).__name__, error)
