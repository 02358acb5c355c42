import pickle

for source in ([1, 2, 3], (1, 2, 3), "aéb", b"abc", bytearray(b"abc"), range(2**70, 2**70 + 3), {1: 2, 3: 4}.items(), {5, 6}):
    for make in (iter, enumerate, zip, lambda it: map(repr, it), lambda it: reversed(list(it))):
        iterator = make(source)
        next(iterator)
        print(type(iterator).__name__, list(pickle.loads(pickle.dumps(iterator))))
