#!/usr/bin/env python3
"""Rewrites scripts/training/taipan.profdata, which release builds are optimized with.

Builds a taipan that counts its branches, and runs it on the programs in scripts/training, on the
language tests, and on nothing at all. Needs `rustup component add llvm-tools`.
"""

import argparse
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRAINING = ROOT / "scripts/training"
TARGET = ROOT / "target/training"
SECONDS_PER_PROGRAM = 120


def programs(*patterns: str) -> list[list[str]]:
    return [[str(it)] for pattern in patterns for it in sorted(ROOT.glob(pattern))]


def with_option(option: str, commands: list[list[str]]) -> list[list[str]]:
    return [["-X", option, *command] for command in commands]


KERNEL_NAMES = ("language", "loops", "objects", "everyday", "inlined", "sequences")
KERNELS = programs(*(f"scripts/training/{it}.py" for it in KERNEL_NAMES))
# How often each group counts. The tests only show which other code is not dead.
GROUPS = {
    "language": (200, KERNELS + with_option("disable=optimizer", KERNELS)),
    "library": (200, programs("scripts/training/library.py")),
    "imports": (50, programs("scripts/training/imports.py")),
    "start-up": (200, [["-c", it] for it in ("pass", "print(1)", "import json, re, typing")]),
    "tests": (1, programs("vm/cli/tests/language/*/*.py")),
}


def merging_tool() -> Path:
    """The one that goes with rustc, since the raw format changes with each LLVM."""
    libraries = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True)
    tool = Path(libraries.strip()).with_name("bin") / "llvm-profdata"
    if not tool.exists():
        raise SystemExit("llvm-profdata is missing: run `rustup component add llvm-tools`")
    return tool


def build() -> Path:
    command = ["cargo", "build", "--release", "--locked", "--bin", "taipan"]
    environment = os.environ | {"TAIPAN_TRAINING": "1", "CARGO_TARGET_DIR": str(TARGET)}
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return TARGET / "release/taipan"


def run(taipan: Path, arguments: list[str], counts: Path) -> None:
    environment = os.environ | {"LLVM_PROFILE_FILE": str(counts / "%p.profraw")}
    result = subprocess.run(
        [taipan, "-BEs", *arguments],
        env=environment,
        cwd=counts.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        timeout=SECONDS_PER_PROGRAM,
    )
    # A few tests limit the size of files or of memory, which the counting then passes.
    if result.returncode and Path(arguments[-1]).parent == TRAINING:
        raise SystemExit(f"{arguments[-1]} has failed")


def merge(tool: Path, output: Path, inputs: list[str]) -> None:
    # A function that is left out is optimized as usual, and not as one that never runs.
    subprocess.run([tool, "merge", "--sparse", "--output", output, *inputs], check=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    tool, taipan = merging_tool(), build()
    with (
        tempfile.TemporaryDirectory(dir=TARGET) as folder,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        runs = [
            pool.submit(run, taipan, arguments, Path(folder, group))
            for group, (_, commands) in GROUPS.items()
            for arguments in commands
        ]
        for finished in runs:
            finished.result()
        counts = {group: sorted(Path(folder, group).iterdir()) for group in GROUPS}
        # The linker groups functions by the order in which runs first called them. The tests'
        # orders would mix what few programs need with what all do.
        tests = Path(folder, "tests.profdata")
        options = ["--temporal-profile-max-trace-length=0", "--failure-mode=all"]
        merge(tool, tests, [*options, *map(str, counts["tests"])])
        counts["tests"] = [tests]
        inputs = [
            f"--weighted-input={weight},{file}"
            for group, (weight, _) in GROUPS.items()
            for file in counts[group]
        ]
        # LLVM warns of the counts of a function that never returns.
        options = ["--temporal-profile-max-trace-length=30000", "--no-function=become_child"]
        merge(tool, TRAINING / "taipan.profdata", [*options, *inputs])


if __name__ == "__main__":
    main()
