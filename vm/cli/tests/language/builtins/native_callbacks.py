# A native function that is called for each item takes its shortcut where it can.
import functools
import itertools
import operator


class Row(tuple):
    size = 3

    def __getitem__(self, index):
        return "own"


def show(function, *columns):
    try:
        print(list(map(function, *columns)))
    except (TypeError, ValueError, KeyError, ZeroDivisionError) as error:
        print(type(error).__name__, error)


show(int, ["12", " 3", 2.5, True])
show(float, ["1e3", "nan", " 2_0 ", 3, "x"])
show(bool, [0, 0.0, float("nan"), 2**70, "", "a", None, [], Row(), object])
show(len, ["é", {}, range(4)])
show(hash, [-1, 1.5, (1, 2), 2**70])
show({"a": 1}.get, "ab", [7, 8])
show({"a": 1}.pop, "aa")
show(str.startswith, ["ab", "cd"], "aa")
show(bytes.startswith, ["ab"], "a")
show(dict.get, [[]], [1])
show(operator.itemgetter(1), [(1, 2), [3, 4], {1: 5}, Row((6, 7)), "xy"])
show(operator.itemgetter(0), [{}])
show(operator.attrgetter("size"), [Row(), Row])
show(operator.add, [1, 2**62 - 1, 0.5, "a"], [2, 1, 1, "b"])
show(operator.floordiv, [-7, 1], [2, 0])
show(operator.pow, [2, 2, 3], [-1, 64, 2])
print(functools.reduce(operator.mul, range(1, 30)), list(itertools.accumulate([3, 9, 2.5], max)))
print(max(["a", "ccc", "ddd"], key=len), sorted([-3, 2, -1.5], key=abs), list(filter(len, ["", "a"])))
