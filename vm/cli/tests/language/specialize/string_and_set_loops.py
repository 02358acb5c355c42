# Warm loops over strings and sets, and what can change under them.
def letters(text):
    seen = []
    for letter in text:
        seen.append(letter)
    return seen


def numbered(left, right):
    return [(n, c) for n, c in enumerate(left)] + [(a, b) for a, b in zip(left, right)]


for text in ["ab", "ab", "abc", "", "~`|\x01", "aé€b", "ab"]:
    print(letters(text), numbered(text, "x\x02z"))

shared = iter("abcde")
print(numbered(shared, "xy"), letters(shared), [pair for pair in zip(*[iter("abcde")] * 2)])


def drain(items, change):
    seen, iterator = [], iter(items)
    try:
        for item in iterator:
            seen.append(item)
            change(items, item)
    except RuntimeError as error:
        seen.append(str(error))
    items.discard(9)
    try:
        return seen, iterator.__length_hint__(), list(iterator)
    except RuntimeError as error:
        return seen, str(error)


for _ in range(3):
    print(drain({1, 2, 3}, lambda items, item: None))
print(drain({1, 2, 3}, lambda items, item: items.add(9)))
print(drain({1, 2, 3}, lambda items, item: item == 3 and items.remove(1)))
print(drain(set(range(0, 900, 3)), lambda items, item: None)[0][-3:])

numbers = set()
for key in [0, 8, 0, 8, 1, 1.0, True, -1, -2, 2**61 - 1, 2**61, 16, 5]:
    print(key, key in numbers, end=" ")
    numbers.add(key)
    numbers.discard(0)
print(numbers)
