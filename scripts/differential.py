"""Run generated programs on Taipan and on the CPython 3.14 that runs this script, and compare.

Taipan runs each in every one of its modes. A program that differs is shrunk and printed, and the
exit status is 1.
"""

import argparse
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from testing.batch import Comparison, Difference, Interpreters
from testing.shrink import shrink
from testing.subjects import PROPERTIES, SUBJECTS, generate

REFERENCE = [sys.executable]
MODES = [[], ["-X", "disable=all"], ["-X", "optimizer=eager"], ["-X", "optimizer=chaos"]]
# Shrinking often makes a loop endless.
CPU_SECONDS_WHILE_SHRINKING = 0.05


def check(interpreters: Interpreters, subject: str, seeds: range) -> dict[int, Difference]:
    with Comparison(REFERENCE, interpreters) as comparison:
        return {
            seed: it for seed in seeds if (it := comparison.difference(generate(subject, seed)))
        }


def explain(interpreters: Interpreters, subject: str, seed: int, first: Difference) -> str:
    with Comparison(REFERENCE, {first.interpreter: interpreters[first.interpreter]}) as comparison:

        def fails(program: str) -> bool:
            difference = comparison.difference(program, CPU_SECONDS_WHILE_SHRINKING)
            return difference is not None and difference.kind() == first.kind()

        program = generate(subject, seed)
        if not comparison.difference(program):
            return f"{first}\nIt differs only after the programs before it."
        if fails(shrunk := shrink(program, fails)):
            program = shrunk
        return f"{program}{comparison.difference(program)}"


def report(
    interpreters: Interpreters, subject: str, found: dict[int, Difference], shrunk: int
) -> None:
    """Shows one difference of each kind, the commonest first."""
    examples = {difference.kind(): seed for seed, difference in reversed(found.items())}
    kinds = Counter(difference.kind() for difference in found.values())
    for rank, (kind, count) in enumerate(kinds.most_common(30)):
        seed = examples[kind]
        text = explain(interpreters, subject, seed, found[seed]) if rank < shrunk else found[seed]
        print(f"--- {subject} --seed {seed}, and {count - 1} like it\n{text}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taipan", type=Path, help="the binary to check")
    parser.add_argument("subjects", nargs="*", choices=SUBJECTS, help="default: all")
    parser.add_argument("--count", type=int, default=20_000, help="programs for each subject")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--shrink", type=int, default=3, help="differences to shrink per subject")
    parser.add_argument("--show", action="store_true", help="print the first program, and stop")
    options = parser.parse_args()
    if sys.version_info[:2] != (3, 14):
        parser.error("run this script with CPython 3.14")
    if not options.taipan.is_file():
        parser.error(f"{options.taipan} does not exist")
    subjects = options.subjects or SUBJECTS
    if options.show:
        return print(generate(subjects[0], options.seed), end="")
    taipan = str(options.taipan.absolute())
    interpreters = {" ".join(["Taipan", *mode]): [taipan, *mode] for mode in MODES}
    seeds = range(options.seed, options.seed + options.count)
    has_failed = False
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for subject in subjects:
            start, size = time.monotonic(), 2500 if subject in PROPERTIES else 250
            batches = [seeds[index : index + size] for index in range(0, len(seeds), size)]
            results = pool.map(partial(check, interpreters, subject), batches)
            found = {seed: it for result in results for seed, it in result.items()}
            seconds = time.monotonic() - start
            report(interpreters, subject, found, options.shrink)
            print(f"{subject}: {len(found)} of {len(seeds)} differ ({seconds:.0f} s)", flush=True)
            has_failed |= bool(found)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
