numbers = [(n * n * 7919) % 23 - 11 for n in range(300)]
pairs = list(enumerate(numbers))
for name, convert in [("int", int), ("float", float), ("str", str), ("tuple", lambda n: (n, "a")), ("big", lambda n: n << 70)]:
    for reverse in (False, True):
        order = [index for index, _ in sorted(pairs, key=lambda pair: convert(pair[1]), reverse=reverse)]
        print(name, reverse, order[:6], sum(place * index for place, index in enumerate(order)))

print(sorted([0.0, -0.0, 0, False, -1.5]), sorted([0.0, -0.0], reverse=True))
print(sorted([3.0, float("nan"), 1.0, 2.0, 0.5]))
print(sorted(["abcdefghz", "abcdefgha", "abcdefgh", "a\0", "a", "é"]))

items = [3, "a", 1]
try:
    items.sort()
except TypeError as error:
    print(error, len(items))

items = [3, 2, 1]
try:
    items.sort(key=lambda item: items.append(0) or item)
except ValueError as error:
    print(error, items)
