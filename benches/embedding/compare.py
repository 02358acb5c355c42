#!/usr/bin/env python3
"""Prints the figures of docs/embedding.md, and puts them there. The peer is what runs this."""

import contextlib
import io
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/embedding.md"
START, END = "<!-- figures -->\n", "<!-- /figures -->"
ROUNDS = 3
# The same as in rules.rs.
RULES = {
    "pricing": "price * qty * (0.9 if qty > 10 else 1)",
    "shipping": (
        "0.0 if (country == 'US' or country == 'CA') and price * qty > 99 else min(price, 9.5)"
    ),
    "host call": "price * discount(qty)",
}
RECORDS = [
    {"price": n % 50 + 0.5, "qty": n % 20, "country": ["US", "DE", "CA"][n % 3]}
    for n in range(1000)
]
FROM_RUST = {
    "call": "`Rule::call`",
    "call, fuel and memory limits": "`Rule::call`, with limits on fuel and memory",
    "call, time and memory limits": "`Rule::call`, with limits on time and memory",
    "eval of a struct": "`Rule::eval` of a struct",
    "mlua": "mlua (Lua 5.4), with no limits",
    "rhai": "rhai, with no limits",
}
FROM_PYTHON = {
    "map": "`rule.map(records)`, with limits on time and memory",
    "keywords": "`rule(**record)`, with limits on time and memory",
}

# A name, a figure and a checksum.
Measurement = tuple[str, float, float]


def discount(qty: int) -> float:
    return 0.9 if qty > 10 else 1.0


def build(folder: str) -> str:
    """Puts the package in `folder`, and gives the path of the Rust benchmark."""
    command = "cargo build --release --locked --message-format json-render-diagnostics"
    targets = "-p taipan-python -p taipan-benches --features peers --lib --bench embedding"
    built = subprocess.check_output(f"{command} {targets}".split(), cwd=ROOT)
    artifacts = [json.loads(line) for line in built.splitlines()]
    files = {it["target"]["name"]: it["filenames"][0] for it in artifacts if "filenames" in it}
    subprocess.check_call([ROOT / "vm/python/assemble", files["taipan_python"], folder])
    return str(files["embedding"])


def measure_rust(program: str) -> Iterator[Measurement]:
    for line in subprocess.check_output([program], text=True).splitlines():
        name, figure, checksum = line.split("\t")
        yield name, float(figure), float(checksum)


def measure_rule(name: str, source: str) -> Iterator[Measurement]:
    import taipan

    vm = taipan.Vm(max_time=0.5, max_memory=64 << 20)
    vm["discount"] = discount
    rule, code, namespace = (
        vm.compile(source),
        compile(source, name, "eval"),
        {"discount": discount},
    )
    ways: dict[str, Callable[[], list[float]]] = {
        "eval": lambda: [eval(code, namespace, record) for record in RECORDS],
        "map": lambda: rule.map(RECORDS),
        "keywords": lambda: [rule(**record) for record in RECORDS],
    }
    for way, work in ways.items():
        seconds = min(timeit.repeat(work, number=1, repeat=200))
        yield f"{name}: {way}", seconds / len(RECORDS), sum(work())


def measure_all(program: str) -> Iterator[Measurement]:
    yield from measure_rust(program)
    for name, source in RULES.items():
        yield from measure_rule(name, source)
    start = [sys.executable, "-I", "-c", "len('abc') + 1"]
    yield (
        "peer start-up",
        min(timeit.repeat(lambda: subprocess.check_call(start), number=1, repeat=20)),
        0,
    )


def print_rules(best: dict[str, float], sums: dict[str, float], ways: dict[str, str]) -> None:
    print("| |", " | ".join(RULES), "|\n| --- |" + " --- |" * len(RULES))
    for way, label in {"eval": "CPython's precompiled `eval`", **ways}.items():
        cells = []
        for rule in RULES:
            ours, peer = f"{rule}: {way}", f"{rule}: eval"
            if not math.isclose(sums[ours], sums[peer]):
                sys.exit(f"{ours} sums to {sums[ours]}, and {peer} to {sums[peer]}")
            cells.append(f"{best[ours] / best[peer]:.2f}x ({best[ours] * 1e9:.0f} ns)")
        print(f"| {label} |", " | ".join(cells), "|")


def print_vms(best: dict[str, float]) -> None:
    peer = best["peer start-up"]
    print("| | |\n| --- | --- |")
    for name, label in [("start-up", ""), ("limited start-up", ", with limits on time and memory")]:
        share = f"1/{peer / best[name]:.0f} of CPython's start-up"
        times = f"{best[name] * 1e6:.0f} µs against {peer * 1e3:.1f} ms"
        print(f"| Making a VM, its first eval and dropping it{label} | {share} ({times}) |")
    few, many = best["resident after 100"] / 2**20, best["resident after 10,000 more"] / 2**20
    memory = f"{few:.1f} MiB, then {many:.1f} MiB"
    print(f"| Resident size after 100 VMs with cyclic garbage, then 10,000 more | {memory} |")
    gain = 2 * best["one thread"] / best["two threads"]
    print(f"| Throughput of two VMs on two threads, against one | {gain:.2f}x |")


def main() -> None:
    best: dict[str, float] = {}
    sums: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        program = build(folder)
        sys.path.insert(0, folder)
        for _ in range(ROUNDS):
            for name, figure, checksum in measure_all(program):
                best[name], sums[name] = min(figure, best.get(name, figure)), checksum
    with contextlib.redirect_stdout(io.StringIO()) as figures:
        machine = f"{os.cpu_count()} cores, {platform.system()} on {platform.machine()}"
        print(f"Beside CPython {platform.python_version()}, with {machine}.\n")
        print_rules(best, sums, FROM_RUST)
        print()
        print_rules(best, sums, FROM_PYTHON)
        print()
        print_vms(best)
    print(figures.getvalue(), end="")
    before, rest = PAGE.read_text().split(START)
    PAGE.write_text(before + START + figures.getvalue() + rest[rest.index(END) :])


if __name__ == "__main__":
    main()
