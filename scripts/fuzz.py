"""Feed damaged input to each of Taipan's parsers, and fail if one crashes, panics or hangs."""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
FINDINGS = SCRIPTS.parent / "target/fuzz"
TARGETS = "marshal bytecode compiler format regex regex_program json pickle struct csv"
MOST_FAULTS = 5


def work(taipan: Path, folder: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [taipan, "-B", "-m", "testing.fuzz_worker", *map(str, arguments)],
        cwd=folder,
        env={"PYTHONPATH": str(SCRIPTS), "PYTHONHASHSEED": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )


def has_failed(done: subprocess.CompletedProcess[str]) -> bool:
    return done.returncode != 0 or "panicked" in done.stderr


def fuzz(taipan: Path, seed: int, seconds: float, target: str) -> int:
    """Starts a new process, with a new seed, whenever one ends early. Returns how many failed."""
    deadline = time.monotonic() + seconds
    inputs = faults = runs = 0
    while (left := deadline - time.monotonic()) > 0 and faults < MOST_FAULTS:
        with tempfile.TemporaryDirectory() as folder:
            done = work(taipan, folder, target, f"{seed}.{runs}", left)
            runs += 1
            if not has_failed(done):
                inputs += int(done.stdout)
                continue
            faults += 1
            last = Path(folder, "input")
            data = last.read_bytes() if last.exists() else b""
            kept = FINDINGS / f"{target}-{hashlib.sha256(data).hexdigest()[:8]}"
            FINDINGS.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(data)
            print(f"--- {kept}: status {done.returncode}\n{done.stderr[-500:]}", flush=True)
    print(f"{target}: {faults} faults in {inputs} inputs", flush=True)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taipan", type=Path, help="the binary to check")
    parser.add_argument("--target", action="append", choices=TARGETS.split(), help="default: all")
    parser.add_argument("--seconds", type=float, default=600, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--replay", type=Path, help="run one input that an earlier run kept")
    options = parser.parse_args()
    if not options.taipan.is_file():
        parser.error(f"{options.taipan} does not exist")
    taipan = options.taipan.absolute()
    if options.replay:
        with tempfile.TemporaryDirectory() as folder:
            target = options.replay.name.partition("-")[0]
            done = work(taipan, folder, target, options.replay.absolute())
        print(f"{done.stdout}{done.stderr}status {done.returncode}")
        sys.exit(has_failed(done))
    with ThreadPoolExecutor(options.jobs) as pool:
        task = partial(fuzz, taipan, options.seed, options.seconds)
        sys.exit(sum(pool.map(task, options.target or TARGETS.split())) > 0)


if __name__ == "__main__":
    main()
