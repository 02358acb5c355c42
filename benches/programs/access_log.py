"""Writes a web server's log, compressed, and then reports on its visitors and their sessions."""

import gzip
import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

LINE = re.compile(
    r'(?P<address>\S+) - - \[(?P<time>[^]]+)\] "(?P<method>[A-Z]+) (?P<target>\S+) HTTP/1\.1" '
    r"(?P<status>\d{3}) (?P<size>\d+) (?P<seconds>[\d.]+)"
)
SEARCHES = ["tea pot", "crème brûlée", "garden hose", "USB-C cable", "größe 42", "lamp"]
PAUSE = timedelta(minutes=30)


class Request(NamedTuple):
    address: str
    time: datetime
    route: str
    query: dict[str, str]
    status: int
    size: int
    seconds: float


def write_log(path: Path) -> None:
    chance, time = random.Random(1), datetime(2024, 3, 1, tzinfo=UTC)
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=6) as log:
        for _ in range(40_000):
            time += timedelta(seconds=chance.randrange(12))
            target = chance.choice(["/", "/cart", "/items/{}", "/items/{}/reviews", "/search?q={}"])
            detail = quote(chance.choice(SEARCHES)) if "?" in target else chance.randrange(900)
            status = chance.choices([200, 302, 404, 500], [90, 5, 4, 1])[0]
            print(
                f"10.0.{chance.randrange(4)}.{chance.randrange(200)} - - [{time.isoformat()}]",
                f'"GET {target.format(detail)} HTTP/1.1" {status} {chance.randrange(50_000)}',
                f"{chance.expovariate(20):.4f}",
                file=log,
            )


def read_log(path: Path) -> Iterator[Request]:
    with gzip.open(path, "rt", encoding="utf-8") as log:
        for found in filter(None, map(LINE.match, log)):
            url = urlsplit(found["target"])
            yield Request(
                address=found["address"],
                time=datetime.fromisoformat(found["time"]),
                route=re.sub(r"/\d+", "/:id", url.path),
                query=dict(parse_qsl(url.query)),
                status=int(found["status"]),
                size=int(found["size"]),
                seconds=float(found["seconds"]),
            )


def sessions(requests: list[Request]) -> list[list[Request]]:
    found: list[list[Request]] = []
    latest: dict[str, list[Request]] = {}
    for request in requests:
        session = latest.get(request.address)
        if session is None or request.time - session[-1].time > PAUSE:
            found.append(session := [])
            latest[request.address] = session
        session.append(request)
    return found


def report(requests: list[Request]) -> None:
    by_route = defaultdict(list)
    for request in requests:
        by_route[request.route].append(request)
    for route, own in sorted(by_route.items()):
        slow = quantiles([it.seconds for it in own], n=20)[-1]
        failed = sum(it.status >= 400 for it in own) / len(own)
        print(f"{route:20} {len(own):7,} {sum(it.size for it in own):14,} {slow:.3f} {failed:.1%}")
    print(Counter(it.query["q"] for it in requests if "q" in it.query).most_common(3))
    print(Counter(it.time.strftime("%a %H:00") for it in requests).most_common(3))
    visits = sessions(requests)
    print(len(visits), median(map(len, visits)))


with tempfile.TemporaryDirectory() as folder:
    write_log(Path(folder, "access.log.gz"))
    report(list(read_log(Path(folder, "access.log.gz"))))
