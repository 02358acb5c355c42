small, large = {9, 1, 17, 33}, set(range(0, 120, 3))
for left, right in [(small, large), (large, small), (frozenset(small), {1, 2, 64})]:
    print(left | right, left & right, left - right, left ^ right, sep="\n")
print({1, 2} & {1.0, 2.0, 3.0}, {1, 2, 3} & {1.0}, small.intersection([33.0, 9.0]))
print({frozenset({1})}.__contains__({1}), small.issubset(range(40)), small.isdisjoint([2]))
