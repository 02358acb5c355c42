"""These hashes are the same in every run, so a set of such values has one order."""
from datetime import UTC, datetime, time, timedelta, timezone

zone = timezone(timedelta(hours=-3, minutes=-30))
for value in slice(1, 2, 3), slice(-1, 0.5, 7), zone, UTC, time(1, 2, tzinfo=zone), datetime(2020, 5, 6, 7, tzinfo=zone):
    print(hash(value))
