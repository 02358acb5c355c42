#!/usr/bin/env python3
"""Rewrites vm/cli/function_order.txt, which tells the linker which functions belong together.

Runs the examples and the language tests under callgrind, and groups the functions of a release
binary by how many of those programs use them. Those of start-up come first. Needs valgrind.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The least share of the programs that use each function of a group.
SHARES = [0.95, 0.6, 0.3, 0.12, 0.03, 0]
SECONDS_PER_PROGRAM = 5


def bare(symbol: str) -> str:
    """The symbol, less what the optimizer or callgrind has added."""
    return re.sub(r"\.llvm\..*|'\d+$", "", symbol)


def functions_used(taipan: str, program: Path | str) -> set[str]:
    with tempfile.NamedTemporaryFile("r") as counts:
        options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        command = ["valgrind", *options, f"--callgrind-out-file={counts.name}", taipan, "-BEs"]
        # Callgrind writes its counts when it is stopped, and a long run adds few functions.
        command = ["timeout", str(SECONDS_PER_PROGRAM), *command]
        subprocess.run([*command, program], stdin=subprocess.DEVNULL, capture_output=True)
        text = Path(counts.name).read_text()
    return {bare(name) for name in re.findall(r"^fn=([\w$.']+)$", text, re.MULTILINE)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taipan", help="a release build")
    taipan = parser.parse_args().taipan
    listing = subprocess.check_output(["nm", "--defined-only", "--just-symbols", taipan], text=True)
    # The specialized handlers have a section to themselves.
    own = {bare(symbol) for symbol in listing.split() if "8handlers11specialized" not in symbol}
    programs = [*ROOT.glob("examples/*.py"), *ROOT.glob("vm/cli/tests/language/*/*.py")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        used = pool.map(partial(functions_used, taipan), programs)
        users = Counter(name for names in used for name in names & own)
    start_up = functions_used(taipan, "-cpass") & own
    groups: list[list[str]] = [[] for _ in SHARES]
    for name, count in sorted(users.items()):
        if name in start_up:
            continue
        if ranks := [rank for rank, it in enumerate(SHARES) if count >= it * len(programs)]:
            groups[ranks[0]].append(name)
    text = "\n\n".join("\n".join(group) for group in [sorted(start_up), *groups] if group)
    (ROOT / "vm/cli/function_order.txt").write_text(text + "\n")


if __name__ == "__main__":
    main()
