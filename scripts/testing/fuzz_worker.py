"""Feeds one target in the VM under test: `TARGET SEED SECONDS`, or `TARGET FILE` for one input.

Each input is first written to the file `input`, where it stays if the process dies. An input that
ends in a way not seen before becomes a starting point for others.
"""

import os
import re
import resource
import signal
import sys
import time
import warnings
from pathlib import Path
from random import Random

from .fuzz_targets import TARGETS, Target, is_fault
from .mutate import mutate

MOST_BYTES = 2 << 30
MOST_STARTING_POINTS = 5000
SECONDS_PER_INPUT = 0.05
# An input that has not let a signal's handler run for this long has hung the VM.
SECONDS_TO_A_HANG = 5
# Damaged bytecode may catch every exception in an endless loop, which is no fault.
MOST_INTERRUPTIONS = 10


class Interrupted(BaseException):
    pass


class Runner:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.count = 0
        self.interruptions: int | None = None
        signal.signal(signal.SIGVTALRM, self.interrupt)

    def interrupt(self, *details: object) -> None:
        if self.interruptions is None:
            return
        self.interruptions += 1
        if self.interruptions > MOST_INTERRUPTIONS:
            self.leave()
        raise Interrupted

    def leave(self) -> None:
        print(self.count, flush=True)
        os._exit(0)

    def ending(self, data: bytes) -> str:
        self.count += 1
        signal.setitimer(signal.ITIMER_PROF, SECONDS_TO_A_HANG)
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_INPUT, SECONDS_PER_INPUT)
        try:
            try:
                self.interruptions = 0
                self.target.run(data)
            finally:
                self.interruptions = None
        except BaseException as error:
            self.interruptions = None
            if is_fault(error):
                raise
            message = error.args[0] if error.args and isinstance(error.args[0], str) else ""
            return type(error).__name__ + re.sub(r"'.*'|[^a-z ]", "", message[:80])
        return f"accepted {len(data) // 4}"


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("ignore")
    sys.unraisablehook = sys.displayhook = lambda subject: None
    name, *arguments = sys.argv[1:]
    runner = Runner(TARGETS[name])
    if len(arguments) == 1:
        return print(runner.ending(Path(arguments[0]).read_bytes()))
    random, deadline = Random(arguments[0]), time.monotonic() + float(arguments[1])
    seeds = runner.target.seeds()
    corpus, endings = list(seeds), set[str]()
    record = os.open("input", os.O_WRONLY | os.O_CREAT)
    while time.monotonic() < deadline or not runner.count:
        parent = random.choice(random.choice((seeds, corpus)))
        data = mutate(random, parent, random.choice(corpus), runner.target.unit)
        os.ftruncate(record, os.pwrite(record, data, 0))
        ending = runner.ending(data)
        if ending not in endings and len(corpus) < MOST_STARTING_POINTS:
            endings.add(ending)
            corpus.append(data)
    runner.leave()


if __name__ == "__main__":
    main()
