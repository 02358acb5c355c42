def read(sequence, index):
    try:
        return sequence[index]
    except (IndexError, TypeError) as error:
        return type(error).__name__


indexes = [0, 1, 2, -1, -3, 3, -4, 2**62 - 1, -(2**62), True, None, 1.0]
for sequence in [1, 2, 3], (1, 2, 3), b"abc", "abc", "aéc":
    print([read(sequence, index) for index in indexes * 9][-len(indexes) :])

text = ("x" * 70 + "é" + "yz" * 40 + "€😀") * 5
places = [*range(len(text)), *range(len(text) - 1, 0, -7), *range(0, len(text), 65)]
characters = list(text)
print(all(text[at] == characters[at] and text[at : at + 3] == "".join(characters[at : at + 3]) for at in places))

for stop in range(7):
    items = [str(index) for index in range(5)]
    items[: stop + 1] = items[stop::-1]
    kept = items[:2]
    items[3:] = kept
    print("".join(items), kept, items[::2], items[stop:], items[4:stop:-1])
