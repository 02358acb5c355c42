"""Each colliding key is compared once, and a comparison may move, add or remove the others."""

comparisons = 0
due = []


class Key:
    def __init__(self, value):
        self.value = value

    def __hash__(self):
        return 7

    def __eq__(self, other):
        global comparisons
        comparisons += 1
        while due:
            due.pop()()
        return self.value == other.value


table = {Key(value): value for value in range(600)}
comparisons = 0
print(Key(-1) in table, 600 <= comparisons < 1200, table[Key(599)], len(table))
bag = set(table)
print(Key(-1) in bag, Key(599) in bag, len(bag | {Key(0), Key(600)}))

for make, add in [(dict.fromkeys, dict.setdefault), (set, set.add)]:
    for name, change in {
        "grow": lambda: [add(keys, number) for number in range(100, 200)],
        "empty": lambda: keys.clear(),
        "replace": lambda: (keys.clear(), add(keys, Key(2))),
    }.items():
        keys = make(map(Key, range(4)))
        due.append(change)
        print(name, Key(2) in keys, end=" ")
        due.append(change)
        add(keys, Key(9))
        print(len(keys))
