#!/usr/bin/env python3
"""Times Taipan beside other interpreters, and rewrites docs/performance.md.

The set `whole` is benches/programs, and the others are of pyperformance.
Installs what they need from PyPI under target/, and builds Taipan unless --taipan names one.
If a program fails, or interpreters disagree on its result, its set is not rewritten: exits 1.
"""

import argparse
import ast
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
WORK = TARGET / "compare-speed"
TIME_LIMIT = 600

PACKAGES = """
    pyperformance==1.14.0 asgiref==3.9.1 django==5.2.7 html5lib==1.1 mako==1.1.4 markupsafe==3.0.3
    mpmath==1.3.0 pyaes==1.6.1 pyyaml==6.0.3 six==1.16.0 sqlglot==4.6.0 sqlparse==0.5.3
    sympy==1.12.1 tomli==2.0.1 webencodings==0.5.1
"""

# Those of benches/programs. They keep their compiled accelerators, which CPython 3.14 loads.
WHOLE_PACKAGES = """
    jinja2==3.1.6 markupsafe==3.0.3 pyyaml==6.0.3 sqlalchemy==2.1.10 typing_extensions==4.16.0
"""
PROGRAMS = ROOT / "benches" / "programs"

# A program's options follow its name, after commas.
SETS = {
    "whole": " ".join(sorted(path.stem for path in PROGRAMS.glob("*.py"))),
    "core": """
        barnes_hut chaos coroutines deltablue fannkuch float generators go hexiom meteor_contest
        nbody nqueens raytrace richards richards_super scimark spectral_norm
    """,
    "library": """
        argparse,benchmark=subparsers async_generators async_tree,benchmark=none comprehensions
        deepcopy gc_collect json_dumps json_loads logging mdp pickle,benchmark=unpickle,pure_python=
        pidigits pprint pyflate regex_compile regex_v8 typing_runtime_protocols
    """,
    "apps": """
        crypto_pyaes django_template html5lib mako sqlglot_v2,benchmark=parse sympy tomli_loads yaml
    """,
}

TECHNIQUES = ["specialization", "caches", "fusion", "pairs", "optimizer"]
TECHNIQUES += ["inlining", "generators", "escapes", "loops", "hoisting"]
TECHNIQUES += ["unboxing", "borrowing", "folding", "accumulator"]

Json = dict[str, Any]


class Failure(Exception):
    """A program has no figures."""


class Run(NamedTuple):
    """A program may time several parts, which are the keys here."""

    seconds: dict[str, float]
    peak_bytes: int
    results: dict[str, object]


def install(site: Path, packages: str, *options: str) -> Path:
    receipt = site / "installed.txt"
    if not receipt.exists() or receipt.read_text() != packages:
        shutil.rmtree(site, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, *options, "--target", str(site), *packages.split()], check=True)
        receipt.write_text(packages)
    return site


def install_pyperformance() -> Path:
    """Leave out compiled extensions, so that every interpreter runs the same code."""
    site = install(WORK / "packages", PACKAGES)
    for extension in list(site.rglob("*.so")):
        extension.unlink()
    return site


def environment(*folders: Path) -> dict[str, str]:
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "PYTHONPYCACHEPREFIX": str(WORK / "caches"),
        "PYTHONDONTWRITEBYTECODE": "",
    }


def build() -> str:
    subprocess.run(["cargo", "build", "--release", "--bin", "taipan"], cwd=ROOT, check=True)
    return str(TARGET / "release" / "taipan")


def bench(taipan: str, peers: list[str], arguments: list[str], *folders: Path) -> Json:
    """What `taipan bench` measures, with the faults of any program."""
    found = WORK / "bench.json"
    found.unlink(missing_ok=True)
    command = [taipan, "bench", f"--json={found}", *(f"--against={peer}" for peer in peers)]
    answer = subprocess.run(command + arguments, env=environment(*folders), capture_output=True)
    if not found.exists() or not found.stat().st_size:
        sys.exit(answer.stderr.decode(errors="replace"))
    results: Json = json.loads(found.read_text())
    for interpreter in results["interpreters"]:
        interpreter["name"] = re.sub(r"PYTHON_JIT=1 \S+", "with JIT", interpreter["name"])
    return results


def measure_whole(taipan: str, peers: list[str], programs: list[str], rounds: int) -> Json:
    """Times each process from its start to its exit."""
    wheels = ["--only-binary=:all:", "--python-version=3.14"]
    site = install(WORK / "accelerated", WHOLE_PACKAGES, *wheels)
    scripts = [str(PROGRAMS / f"{name}.py") for name in programs]
    results = bench(taipan, peers, [f"--runs={rounds}", *scripts], site)
    for script, name in zip(results["scripts"], programs, strict=True):
        script["name"] = name
    return results


def run_once(interpreter: Json, program: str, site: Path) -> Run:
    name, *options = program.split(",")
    script = site / "pyperformance/data-files/benchmarks" / f"bm_{name}" / "run_benchmark.py"
    with tempfile.NamedTemporaryFile("r") as measurements:
        variables = environment(ROOT / "scripts" / "stand_in", site)
        variables["MEASUREMENTS"] = measurements.name
        command = [*interpreter["command"], str(script), *options]
        try:
            child = subprocess.run(command, env=variables, capture_output=True, timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise Failure(f"{interpreter['name']} took over {TIME_LIMIT} s") from None
        parts = [ast.literal_eval(line) for line in measurements]
    if child.returncode != 0 or not parts:
        complaint = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Failure(f"{interpreter['name']} exits with {child.returncode}: {complaint}")
    return Run(
        seconds={part: seconds for part, seconds, _, _ in parts},
        peak_bytes=max(peak for _, _, peak, _ in parts),
        results={part: result for part, _, _, result in parts},
    )


def measure(interpreters: list[Json], program: str, site: Path, rounds: int) -> list[Json]:
    runs: list[list[Run]] = [[] for _ in interpreters]
    for round_number in range(rounds):
        for turn in range(len(interpreters)):
            index = (turn + round_number) % len(interpreters)
            run = run_once(interpreters[index], program, site)
            runs[index].append(run)
            if not run.results.items() <= runs[0][0].results.items():
                name = interpreters[index]["name"]
                raise Failure(f"{name} gives {run.results}, and Taipan {runs[0][0].results}")
    # An older Python may skip a part.
    shared = set.intersection(*(set(own[0].seconds) for own in runs))
    return [
        {
            "seconds": [geometric_mean(run.seconds[part] for part in shared) for run in own],
            # The least leaves out the first round, which may have had to compile the packages.
            "peak_bytes": min(run.peak_bytes for run in own),
        }
        for own in runs
    ]


def measure_set(taipan: str, peers: list[str], programs: list[str], rounds: int) -> Json:
    site = install_pyperformance()
    interpreters = bench(taipan, peers, ["--runs=2", "-c", "pass"])["interpreters"]
    scripts: list[Json] = []
    for number, program in enumerate(programs, 1):
        name = program.partition(",")[0]
        print(f"[{number}/{len(programs)}] {name}", file=sys.stderr, flush=True)
        try:
            scripts.append({"name": name, "runs": measure(interpreters, program, site, rounds)})
        except Failure as failure:
            scripts.append({"name": name, "runs": [], "fault": str(failure)})
    return {"version": 1, "interpreters": interpreters, "scripts": scripts}


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else "an unnamed processor"
    return f"{os.cpu_count()} cores of {processor}, {platform.system()} on {platform.machine()}"


def markdown(name: str, results: Json, rounds: int) -> str:
    def row(label: str, comparisons: list[Json], style: str = "") -> str:
        cells = [f"{style}{label}{style}"]
        for it in comparisons:
            interval = f"({it['low']:.2f} to {it['high']:.2f})"
            cells += [f"{style}{it['speedup']:.2f}x{style} {interval}", f"{it['memory']:.2f}x"]
        return f"| {' | '.join(cells)} |"

    peers = [peer["name"] for peer in results["interpreters"][1:]]
    scripts = sorted(results["scripts"], key=lambda script: -script["comparisons"][0]["speedup"])
    lines = [
        f"![Taipan's speed on each program of the {name} set](speed-{name}.svg)",
        "",
        "| Program |" + "".join(f" Speed against {peer} | Memory |" for peer in peers),
        "| --- |" + " --- | --- |" * len(peers),
        *(row(script["name"], script["comparisons"]) for script in scripts),
        row("Geometric mean", results["means"], style="**"),
        "",
        f"From {rounds} rounds on {machine()}.",
    ]
    return "\n".join(lines)


def rewrite(name: str, docs: Path, text: str) -> None:
    page, opening, closing = docs / "performance.md", f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, rest = page.read_text(encoding="utf-8").split(opening)
    page.write_text(f"{before}{opening}{text}\n{rest[rest.index(closing) :]}", encoding="utf-8")


def publish(name: str, docs: Path, rounds: int) -> None:
    rewrite(name, docs, markdown(name, json.loads((WORK / f"{name}.json").read_text()), rounds))
    shutil.copy(WORK / f"{name}.svg", docs / f"speed-{name}.svg")


def weigh_techniques(taipan: str, rounds: int) -> str:
    """A table of how much slower the core set is without each technique."""
    commands = [[taipan], *([taipan, f"-Xdisable={name}"] for name in TECHNIQUES)]
    variants = [{"name": shlex.join(command), "command": command} for command in commands]
    programs, site = SETS["core"].split(), install_pyperformance()
    times = [
        [min(runs["seconds"]) for runs in measure(variants, program, site, rounds)]
        for program in programs
    ]
    lines = ["| Switched off | Time taken | Most affected |", "| --- | --- | --- |"]
    for index, name in enumerate(TECHNIQUES, 1):
        ratios = [row[index] / row[0] for row in times]
        worst, program = max(zip(ratios, programs, strict=True))
        lines.append(f"| `{name}` | {geometric_mean(ratios):.2f}x | {program}, {worst:.2f}x |")
    return "\n".join([*lines, "", f"The best of {rounds} rounds on {machine()}."])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--against", action="append", default=[], help="a peer; default: the newest python3")
    add("--taipan", help="an executable; default: a release build of this checkout")
    add("--set", action="append", choices=SETS, help="default: every set")
    add("--only", help="programs, with commas between; writes no docs unless --docs is given")
    add("--techniques", action="store_true", help="measure only what each technique is worth")
    add("--rounds", type=int, default=5, help="processes for each interpreter; default: 5")
    add("--docs", type=Path, help="the folder with performance.md; default: docs")
    options = parser.parse_args()
    known = {
        program.partition(",")[0] for programs in SETS.values() for program in programs.split()
    }
    if options.only and (unknown := set(options.only.split(",")) - known):
        parser.error(f"no such program: {shlex.join(sorted(unknown))}")
    if options.rounds < 2:
        parser.error("an interval needs 2 rounds or more")
    return options


def main() -> int:
    options = parse_options()
    docs = options.docs or (None if options.only else ROOT / "docs")
    taipan = options.taipan or build()
    WORK.mkdir(parents=True, exist_ok=True)
    if options.techniques:
        rewrite("techniques", docs or ROOT / "docs", weigh_techniques(taipan, options.rounds))
        return 0
    has_failed = False
    for name in options.set or SETS:
        programs = SETS[name].split()
        if options.only:
            programs = [it for it in programs if it.partition(",")[0] in options.only.split(",")]
        if not programs:
            continue
        saved, chart = WORK / f"{name}.json", WORK / f"{name}.svg"
        method = measure_whole if name == "whole" else measure_set
        saved.write_text(json.dumps(method(taipan, options.against, programs, options.rounds)))
        report = [taipan, "bench", f"--from={saved}", f"--json={saved}", f"--chart={chart}"]
        if subprocess.run(report).returncode != 0:
            has_failed = True
        elif docs:
            publish(name, docs, options.rounds)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
