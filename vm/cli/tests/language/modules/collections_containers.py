import copy
import pickle
from collections import Counter, defaultdict, deque, namedtuple

ring = deque(range(5), maxlen=4)
ring.appendleft(9)
ring.rotate(-1)
print(ring, ring[-1], ring.index(2), ring * 2, ring + deque([7]), list(reversed(ring)))
del ring[1]
ring.insert(-1, 8)
print(ring, ring < deque([2]), copy.copy(ring), pickle.loads(pickle.dumps(ring)))
try:
    for item in ring:
        ring.pop()
except RuntimeError as error:
    print(error)
ring.append(ring)
print(ring)
match deque("ab"):
    case [head, *_]:
        print(head)

groups = defaultdict(list, a=[1])
groups["b"].append(2)
print(groups, groups.get("c"), {"z": 0} | groups, pickle.loads(pickle.dumps(groups)))
try:
    defaultdict()[1, 2]
except KeyError as error:
    print(error.args)

Point = namedtuple("Point", "x y")
print(Point(1, y=2).y, Point.x.__doc__, Counter("abracadabra").most_common(2))

raced = defaultdict(lambda: raced.setdefault("key", "first") and "second")
print(raced["key"], raced["key"])
