import heapq
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo


class Shifting(tzinfo):
    def utcoffset(self, moment):
        return timedelta(hours=moment.fold)


class Backwards(date):
    def __lt__(self, other):
        return date.__gt__(self, other)


noon, east = datetime(2024, 5, 1, 12), timezone(timedelta(hours=2))
aware = [noon.replace(tzinfo=UTC), noon.replace(tzinfo=east), noon.replace(hour=14, tzinfo=east)]
print([str(it) for it in sorted(aware)], len(set(aware)), str(min(aware)))
print(len({noon, noon.replace(fold=1), aware[0], noon.date(), noon.replace(hour=0)}))
print(len({aware[0], noon.replace(tzinfo=Shifting())}), (noon, 1) < (noon.replace(), 2))
for mixed in [[noon, aware[0]], [noon, noon.date()], [noon - noon, noon]]:
    print(mixed[0] in mixed[1:], end=" ")
    try:
        sorted(mixed)
    except TypeError as error:
        print(error)

days = [date(2024, 1, day) for day in (9, 1, 5)]
print(
    [it.day for it in sorted(days)],
    [it.day for it in sorted(Backwards(2024, 1, it.day) for it in days)],
)
print(days[0] in {Backwards(2024, 1, 9)}, hash(days[0]) == hash(Backwards(2024, 1, 9)))
spans = [timedelta.max, timedelta(-1, 5), timedelta.min, timedelta(0, 0, 1)]
heapq.heapify(spans)
print([heapq.heappop(spans).days for _ in range(4)], hash(timedelta(-1, 5, 7)), hash(aware[1]))


class Fickle:
    """Its method is looked up once for a sort, but has no answer here and is then replaced."""

    def __init__(self, number):
        self.number = number

    def __lt__(self, other):
        Fickle.__lt__ = lambda self, other: self.number < other.number
        return NotImplemented


print([it.number for it in sorted(map(Fickle, [3, 1, 2]))])
