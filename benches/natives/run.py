#!/usr/bin/env python3
"""Times the builtin types' methods and the native modules beside a peer, and lists the worst first.

Both sides must give the same result for each row. A time is CPU time, the best of several samples.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
# So that a few rows with a better algorithm do not carry the mean.
MOST_COUNTED = 10


class Batch(NamedTuple):
    """Rows that share one input."""

    name: str
    setup: str
    rows: list[str]


class Timing(NamedTuple):
    seconds: float
    result: str


class Comparison(NamedTuple):
    speed: float
    name: str
    ours: Timing
    theirs: Timing


def batches(wanted: re.Pattern[str]) -> Iterator[Batch]:
    for path in sorted((HERE / "rows").glob("*.toml")):
        for topic, group in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for label, assignments in group.get("inputs", {"": ""}).items():
                name = f"{topic}/{label}".rstrip("/")
                rows = [row for row in group["rows"].splitlines() if wanted.search(f"{name} {row}")]
                if rows:
                    yield Batch(name, f"{assignments}\n{group.get('setup', '')}", rows)


def measure(command: list[str], batch: Batch) -> list[Timing]:
    # A fixed seed gives sets of strings the same order on both sides.
    output = subprocess.check_output(
        [*command, HERE / "worker.py"],
        input=json.dumps([batch.setup, batch.rows]).encode(),
        env={**os.environ, "PYTHONHASHSEED": "0"},
    )
    return [Timing(*timing) for timing in json.loads(output)]


def compare(vm: list[str], peer: list[str], batch: Batch, rounds: int) -> Iterator[Comparison]:
    runs = [measure(command, batch) for _ in range(rounds) for command in (vm, peer)]
    for row, timings in zip(batch.rows, zip(*runs, strict=True), strict=True):
        ours, theirs = min(timings[::2]), min(timings[1::2])
        yield Comparison(theirs.seconds / ours.seconds, f"{batch.name} {row}", ours, theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for the rows to run")
    parser.add_argument("--vm", type=shlex.split, default="target/release/taipan")
    parser.add_argument("--against", type=shlex.split, default="python3.14")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()

    rows = sorted(
        row
        for batch in batches(re.compile(options.pattern))
        for row in compare(options.vm, options.against, batch, options.rounds)
    )
    if not rows:
        parser.error(f"no row matches {options.pattern!r}")
    print("  speed    ns here  row")
    for row in rows:
        print(f"{row.speed:6.2f}x {row.ours.seconds * 1e9:10.0f}  {row.name}")
    mean = geometric_mean(min(row.speed, MOST_COUNTED) for row in rows)
    slower = sum(row.speed < 1 for row in rows)
    print(f"{len(rows)} rows: {mean:.2f}x, {slower} slower, the worst {rows[0].speed:.2f}x")

    wrong = [row for row in rows if row.ours.result != row.theirs.result]
    for row in wrong:
        print(f"{row.name} gave {row.ours.result}, not {row.theirs.result}", file=sys.stderr)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
