#!/usr/bin/env python3
"""Runs the language tests on a small native stack, with handlers that never jump.

The handlers are optimized, and each calls the next. That is the worst that another compiler, target
or profile could make of them, and no result may depend on it.
"""

import argparse
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
# The rest of the VM is not optimized, and its deepest recursions need about half of this.
STACK_BYTES = 1 << 20


def build() -> Path:
    # The binary comes with this test, and shares its dependencies with the other tests.
    target = ["--workspace", "--test", "language"]
    options = ["--features", "taipan-interpreter/no-jumps"]
    options += ["--config", "profile.dev.package.taipan-interpreter.opt-level=2"]
    subprocess.run(["cargo", "build", "--locked", *target, *options], cwd=ROOT, check=True)
    return TARGET / "debug/taipan"


def fault(taipan: Path, program: Path) -> str | None:
    command: list[Path | str] = [taipan, "-BEs", program]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode == 0 and result.stdout == program.with_suffix(".out").read_bytes():
        return None
    return f"{program}: status {result.returncode}\n{result.stderr.decode(errors='replace')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taipan", nargs="?", type=Path, help="a build with the feature no-jumps")
    taipan = parser.parse_args().taipan or build()
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))
    programs = sorted(ROOT.glob("vm/cli/tests/language/*/*.py"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [it for it in pool.map(lambda program: fault(taipan, program), programs) if it]
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(programs)} programs pass on a stack of {STACK_BYTES >> 10} KiB")


if __name__ == "__main__":
    main()
