"""Measure Taipan on CPython's own test suite.

`score` gives the share of the tests that CPython passes which Taipan passes too. `ratchet` runs
only Taipan, and fails if a module passes fewer tests than `conformance_counts.toml` records.
The tests run in namespaces of their own, where loopback is the only network.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

SCRIPTS = Path(__file__).resolve().parent
COUNTS = SCRIPTS / "conformance_counts.toml"
SECONDS_PER_MODULE = 300
ISOLATE = ["unshare", "-Urnu", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
# Some tests depend on timing, so a module has dropped only if no attempt reaches its count.
ATTEMPTS = 3
# The children of these modules' tests import `test.support`, which CPython installs and Taipan does
# not. A score counts that against Taipan. The ratchet lends them the package, to see what is left.
BORROWERS = frozenset({"audit"})

T = TypeVar("T")


@dataclass(frozen=True)
class Suite:
    folder: Path
    logs: Path
    borrowers: frozenset[str]

    def passes(self, interpreter: Path, module: str) -> set[str]:
        """The ids of the tests that pass before the module ends, crashes or runs out of time."""
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary,
            self.log(interpreter, module).open("w") as log,
        ):
            # A link hides the folder's neighbours, which may be another standard library.
            packages, work, results = (
                Path(temporary, it) for it in ("packages", "work", "results")
            )
            packages.mkdir()
            work.mkdir()
            results.touch()
            (packages / "test").symlink_to(self.folder)
            driver = SCRIPTS / "conformance_driver.py"
            # The tests of `site` make the user's folder of packages.
            environment = {**os.environ, "PYTHONUSERBASE": temporary}
            if module in self.borrowers:
                environment["PYTHONPATH"] = str(packages)
            process = subprocess.Popen(
                [*ISOLATE, interpreter, driver, packages, module, results],
                cwd=work,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                process.wait(SECONDS_PER_MODULE)
            except subprocess.TimeoutExpired:
                print(f"{module}: {interpreter.name} ran out of time", flush=True)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            return set(results.read_text(encoding="utf-8").splitlines())

    def log(self, interpreter: Path, module: str) -> Path:
        return self.logs / f"{module}.{interpreter.name}.log"


def in_parallel(measure: Callable[[str], T], modules: Iterable[str]) -> list[T]:
    # Many of the tests only wait.
    with ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(measure, modules))


def score(suite: Suite, taipan: Path, reference: Path, sets: dict[str, list[str]]) -> bool:
    def compare(module: str) -> tuple[int, int]:
        expected = suite.passes(reference, module)
        shared = len(expected & suite.passes(taipan, module))
        if shared < len(expected) or not expected:
            print(f"  {module:30} {shared}/{len(expected)}", flush=True)
        return shared, len(expected)

    for name, modules in sets.items():
        shared, expected = map(sum, zip(*in_parallel(compare, modules), strict=True))
        if not expected:
            print(f"{name}: {reference} passes no test; see {suite.logs}")
            return False
        print(f"{name}: {shared}/{expected} ({shared / expected:.1%})", flush=True)
    return True


def ratchet(suite: Suite, taipan: Path, counts: dict[str, int]) -> bool:
    def holds(module: str) -> bool:
        for attempt in range(1, ATTEMPTS + 1):
            count = len(suite.passes(taipan, module))
            if count >= counts[module]:
                return True
            print(f"{module}: {count} tests pass, not {counts[module]} (attempt {attempt})")
        log = suite.log(taipan, module).read_text(errors="replace").splitlines()
        print(
            *([line for line in log if line.startswith(("ERROR:", "FAIL:"))] or log[-10:]), sep="\n"
        )
        return False

    outcomes = in_parallel(holds, counts)
    print(f"conformance: {sum(outcomes)} passed, {outcomes.count(False)} failed")
    return all(outcomes)


def record(suite: Suite, taipan: Path, table: dict[str, dict[str, int]], chosen: list[str]) -> None:
    """Takes the lower of two runs, so that a lucky pass does not become the floor."""

    def count(module: str) -> int:
        return min(len(suite.passes(taipan, module)) for _ in range(2))

    measured = dict(zip(chosen, in_parallel(count, chosen), strict=True))
    if empty := [module for module, count in measured.items() if count == 0]:
        sys.exit(f"no test passes in {', '.join(empty)}, so a count would check nothing")
    lines = ["# The modules of each set, and how many of their tests pass. See conformance.py."]
    for name, counts in table.items():
        lines += ["", f"[{name}]"]
        for module, earlier in counts.items():
            key = f'"{module}"' if "." in module else module
            lines.append(f"{key} = {measured.get(module, earlier)}")
    COUNTS.write_text("\n".join(lines) + "\n")


def existing(name: str) -> Path:
    if not os.path.exists(name):
        raise argparse.ArgumentTypeError(f"{name} does not exist")
    return Path(name).absolute()


def parse_options(sets: Iterable[str]) -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("tests", type=existing, help="a Lib/test folder of CPython")
    common.add_argument("taipan", type=existing, help="the binary to measure")
    common.add_argument("--set", action="append", choices=list(sets), help="default: all")
    common.add_argument("--module", action="append", help="a name without test_; default: all")
    common.add_argument("--logs", type=Path, default=SCRIPTS.parent / "target/conformance")
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("score", parents=[common]).add_argument(
        "reference", type=existing, help="the binary of CPython 3.14"
    )
    commands.add_parser("ratchet", parents=[common]).add_argument(
        "--rewrite", action="store_true", help="record the counts in place of checking them"
    )
    return parser.parse_args()


def main() -> None:
    table: dict[str, dict[str, int]] = tomllib.loads(COUNTS.read_text())
    options = parse_options(table)
    if not (options.tests / "support").is_dir():
        sys.exit(f"{options.tests} is not a test folder of CPython: it has no support package")
    if subprocess.run([*ISOLATE, "true"], check=False).returncode:
        sys.exit("the tests need `unshare`, `ip` and user namespaces, to be kept off the network")
    # A background job inherits an ignored SIGINT, under which some tests never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    options.logs.mkdir(parents=True, exist_ok=True)
    borrowers = BORROWERS if options.command == "ratchet" else frozenset()
    suite = Suite(options.tests, options.logs, borrowers)
    counts = {
        module: count for name in options.set or table for module, count in table[name].items()
    }
    if options.command == "score":
        sets = {name: list(table[name]) for name in options.set or table}
        sets = {"chosen": options.module} if options.module else sets
        sys.exit(not score(suite, options.taipan, options.reference, sets))
    if unknown := set(options.module or ()) - counts.keys():
        sys.exit(f"{COUNTS.name} does not list {', '.join(sorted(unknown))}")
    counts = {module: counts[module] for module in options.module or counts}
    if options.rewrite:
        record(suite, options.taipan, table, list(counts))
    else:
        sys.exit(not ratchet(suite, options.taipan, counts))


if __name__ == "__main__":
    main()
