#!/usr/bin/env python3
"""Prints the figures of docs/rules.md and docs/isolation.md. It needs the package and pyarrow."""

import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow

import taipan

COUNT = 10_000
MODULES = ["json", "re", "datetime", "dataclasses", "collections"]
PRELUDE = """
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
LAUNCH, POSTCODE = datetime(2026, 3, 1, tzinfo=UTC), re.compile(r'[1-4]\\d{4}')
"""
PRICING = "price * qty * (0.9 if qty > 10 else 1)"
RULES = [
    PRICING,
    "code.upper().startswith('K1')",
    "POSTCODE.fullmatch(code[1:]) is not None",
    "(net * Decimal('1.2')).quantize(net)",
    "paid - LAUNCH > timedelta(days=14)",
    "buyer.level >= 3",
    "sum(line['weight'] for line in lines) < 20",
    "price * markup(qty)",
]


@dataclass
class Buyer:
    name: str
    level: int


def markup(qty: int) -> float:
    return 1.1 if qty < 5 else 1.0


def record(n: int) -> dict[str, object]:
    return {
        "price": n % 50 + 0.5,
        "qty": n % 20,
        "code": f"k{n * 7919 % 100_000:05}",
        "net": Decimal(n).scaleb(-2),
        "paid": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=17 * n),
        "buyer": Buyer(f"buyer {n}", n % 5),
        "lines": [{"item": k, "weight": (n + k) % 13} for k in range(3)],
    }


def cost(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=15))


def compare(source: str, vm: taipan.Vm, records: list[dict[str, object]]) -> None:
    scope: dict[str, object] = {"markup": markup}
    exec(PRELUDE, scope)
    code, rule = compile(source, "rule", "eval"), vm.compile(source)
    ways: list[Callable[[], list[object]]] = [
        lambda: [eval(code, scope, it) for it in records],
        lambda: rule.map(records),
        lambda: [rule(it) for it in records],
    ]
    if "buyer" not in rule.names:
        table = pyarrow.table({name: [it[name] for it in records] for name in rule.names})
        ways.append(lambda: rule.map(table))
    if any(way() != ways[0]() for way in ways):
        sys.exit(f"the results differ: {source}")
    peer, *ours = map(cost, ways)
    print(f"| `{source}` |", " | ".join([*(f"{it / peer:.2f}x" for it in ours), ""][:3]), "|")


def proportional_size(pid: int | None) -> int:
    text = Path(f"/proc/{pid or 'self'}/smaps_rollup").read_text()
    return int(text.partition("Pss:")[2].split()[0]) << 10


def start_up(label: str, new_vm: Callable[[], taipan.Vm], peer: float) -> None:
    before, vms, times = proportional_size(None), [], []
    for _ in range(100):
        time.sleep(0.01)
        start = time.perf_counter()
        vms.append(new_vm())
        vms[-1].exec(f"import {', '.join(MODULES)}")
        times.append(time.perf_counter() - start)
    size = proportional_size(None) - before + sum(proportional_size(it.pid) for it in vms if it.pid)
    median = sorted(times)[len(times) // 2]
    print(
        f"| {label} | {median / peer:.2f}x ({median * 1e3:.1f} ms) | {size / 100 / 2**20:.2f} MiB |"
    )


def main() -> None:
    command = [sys.executable, "-I", "-c", f"import {', '.join(MODULES)}"]
    peer = min(timeit.repeat(lambda: subprocess.check_call(command), number=1, repeat=10))
    print("| | Time, against a new CPython | Memory |\n| --- | --- | --- |")
    with taipan.Pool(preload=MODULES, max_time=5, max_memory=64 << 20) as pool:
        start_up("`pool.vm()`, with them preloaded", pool.vm, peer)
    start_up("`Vm()`", lambda: taipan.Vm(max_time=5, max_memory=64 << 20), peer)

    vm, records = taipan.Vm(max_time=0.5, max_memory=64 << 20), [record(n) for n in range(COUNT)]
    vm.run(PRELUDE, {"markup": markup})
    print("\n| Rule | `map` of dicts | a call for each | `map` of a table |\n|" + " --- |" * 4)
    for source in RULES:
        compare(source, vm, records)


if __name__ == "__main__":
    main()
