import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone

zone = timezone(-timedelta(hours=3, minutes=30))
moment = datetime.fromisoformat("2024-02-29T23:59:59.5-03:30")
print(repr(moment), moment.astimezone(UTC), moment.timestamp(), moment == moment.astimezone(UTC))
print(moment + timedelta(days=365.5), moment - datetime(1, 1, 2, tzinfo=zone), f"{moment:%F %f %:z %Z}")
print(date(2021, 1, 3).isocalendar(), date.fromisoformat("2020-W53-7"), timedelta(microseconds=5) / 2)
for make in (lambda: date(2023, 2, 29), lambda: date.max + timedelta(1), lambda: time(1) < time(1, tzinfo=zone)):
    try:
        make()
    except (ValueError, OverflowError, TypeError) as error:
        print(repr(error))

shared = [moment, time(1, fold=1), 2**70, b"x", "é", {1: frozenset({2})}]
shared.append((shared,))
for protocol in range(6):
    data = pickle.dumps(shared, protocol)
    copy = pickle.loads(data)
    print(pickle.dumps(shared[2:6], protocol).hex(), copy[:-1] == shared[:-1], copy[-1][0] is copy)
