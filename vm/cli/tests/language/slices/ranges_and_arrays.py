import array

bounds = [None, -9, -2, 0, 3, 9]
for numbers in (range(5), range(20, 3, -4), range(0), range(-(2**62), 2**62 - 1, 2**61)):
    items = list(numbers)
    slices = [slice(start, stop, step) for start in bounds for stop in bounds for step in (None, -1, 2)]
    print(all(list(numbers[it]) == items[it] for it in slices), list(reversed(numbers)), len(numbers))
    print(numbers[1:], numbers[::-1], numbers[-2:9:2], [numbers[-n] for n in range(len(items))])

for code in "bBhHiIlLqQfd":
    cells = array.array(code, [0, 0])
    for value in (1, -1, 200, 2**40, 2**63, 2.5):
        try:
            cells[-1] = value
            print(cells[1], end=" ")
        except (OverflowError, TypeError) as error:
            print(type(error).__name__, end=" ")
    print(code)
