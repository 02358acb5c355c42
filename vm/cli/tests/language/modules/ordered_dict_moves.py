from collections import OrderedDict

ordered, model, state = OrderedDict(), [], 1
for _ in range(5000):
    state = state * 48271 % 2147483647
    key, action = state // 7 % 40, state % 7
    if key not in ordered:
        ordered[key] = -key
        model.append(key)
    elif action < 5:
        ordered.move_to_end(key, last=action < 2)
        model.remove(key)
        model.insert(len(model) if action < 2 else 0, key)
    else:
        assert ordered.popitem(last=action == 5)[0] == model.pop(-1 if action == 5 else 0)
    assert list(ordered) == model and all(ordered[key] == -key for key in model)
print(ordered.keys(), list(reversed(ordered.values()))[:3])

first, second = OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)
print(first == second, first == dict(second), {"c": 3} | first, OrderedDict(), first.items() & {("a", 1)})
try:
    for key in first:
        first.move_to_end(key)
except RuntimeError as error:
    print(error)


class Loud(OrderedDict):
    def __setitem__(self, key, value):
        print("set", key)
        super().__setitem__(key, value)


print(Loud([("x", 1)], y=2).copy())
