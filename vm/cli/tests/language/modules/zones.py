"""ZoneInfo follows a file's transitions, and then the rule at its end."""
import io
import pickle
import struct
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo


def zone_file(footer, transitions=(), records=((0, 0, 0),), names=b"LMT\0"):
    def header(*counts):
        return b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, *counts)

    body = b"".join(struct.pack(">q", instant) for instant, _ in transitions)
    body += bytes(index for _, index in transitions)
    body += b"".join(struct.pack(">lbb", *record) for record in records)
    counts = len(transitions), len(records), len(names)
    return io.BytesIO(header(0, 0, 0) + header(*counts) + body + names + b"\n" + footer + b"\n")


class Subclass(datetime):
    pass


transitions = [(-2_000_000_000, 1), (954_032_400, 2), (972_781_200, 1)]
records = [(561, 0, 0), (3600, 0, 4), (7200, 1, 8)]
file = zone_file(b"CET-1CEST,M3.5.0,M10.5.0/3", transitions, records, b"LMT\0CET\0CEST\0")
paris = ZoneInfo.from_file(file, "Paris")
print(repr(paris), paris, paris.utcoffset(None), time(1, tzinfo=paris).tzname())
for day in (1900, 1, 1), (2000, 3, 26), (2000, 10, 29), (2040, 3, 25), (2040, 10, 28):
    for kind, hour in (datetime, 0), (datetime, 1), (Subclass, 1):
        universal = kind(*day, hour, 30, tzinfo=UTC)
        local = universal.astimezone(paris)
        print(type(local).__name__, local, local.fold, local.tzname(), local.dst())
        assert local.timestamp() == universal.timestamp() and local - universal == timedelta()
        assert datetime.fromtimestamp(local.timestamp(), paris).fold == local.fold
    print([str(datetime(*day, 2, 30, tzinfo=paris, fold=fold).utcoffset()) for fold in (0, 1)])

for footer in b"<+0545>-5:45", b"IST-1GMT0,M10.5.0,M3.5.0/1", b"A3B,J60/-1,300/26", b"A", b"A1B,M13.1.1,1":
    try:
        zone = ZoneInfo.from_file(zone_file(footer))
        print([str(datetime(2031, month, 1, tzinfo=UTC).astimezone(zone)) for month in (1, 7)])
    except ValueError as error:
        print(error)

try:
    pickle.dumps(paris)
except pickle.PicklingError as error:
    print(error)

utc = ZoneInfo("UTC")
print(utc is ZoneInfo("UTC") is pickle.loads(pickle.dumps(utc)), utc is ZoneInfo.no_cache("UTC"))
ZoneInfo.clear_cache(only_keys=["UTC"])
print(utc is ZoneInfo("UTC"), utc.utcoffset(None), utc.tzname(None))
