def report(function):
    try:
        print(function())
    except Exception as error:
        print(type(error).__name__, error)


def mixed():
    yield from range(5)
    for item in [1, 2, 3, 2**62, 2**62, 2**62, True, 0.5, 0.25, 0.125, 7]:
        received = yield item
        assert received is None


for consume in sum, list, set, min, max:
    result = consume(mixed())
    print(sorted(result) if consume is set else result)

grown = [0]
grown.extend(len(grown) for _ in range(9))
print(grown)
keys = set()
keys.update(len(keys) for _ in range(9))
print(sorted(keys))


def reentrant():
    for index in range(9):
        if index == 5:
            report(lambda: sum(running))
        yield index


running = reentrant()
print(sum(running))

source = (item for item in [1, 2, 3, 4, "five", 6, 7])
report(lambda: sum(source))
print(next(source), list(source))
report(lambda: set([index] if index == 6 else index for index in range(9)))
report(lambda: max(1 // (6 - index) for index in range(9)))
print(max(item for item in [1, 2, 3, 3.0, float("nan"), 2]), min(it for it in [2, 1.0, 1, 1, 1]))
