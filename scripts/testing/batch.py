"""Runs many programs in one process of each interpreter, and compares what they print."""

import contextlib
import marshal
import re
import subprocess
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Self

WORKER = Path(__file__).with_name("batch_worker.py")
ADDRESS = re.compile(r" at 0x[0-9a-f]+")
DIED = "the process died"

Interpreters = dict[str, list[str]]


@dataclass(frozen=True)
class Difference:
    """The first line in which an interpreter departs from the reference."""

    interpreter: str
    printed: str
    expected: str

    def __str__(self) -> str:
        return f"{self.interpreter}: {self.printed!a:.400}\nCPython: {self.expected!a:.400}"

    def kind(self) -> tuple[str, ...]:
        """What is left without numbers and quoted text, which is often the same for one fault."""
        lines = (self.printed, self.expected)
        return tuple(re.sub(r"'.*?'|[^A-Za-z ]", "", line)[:40] for line in lines)


class Worker:
    """A process that runs one program after another, and is replaced if one kills it."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.process: subprocess.Popen[bytes] | None = None

    def output(self, program: str, cpu_seconds: float) -> str:
        self.process = self.process or subprocess.Popen(
            [*self.command, "-S", "-P", WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"PYTHONHASHSEED": "0"},
        )
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError, EOFError):
            marshal.dump((program, cpu_seconds), self.process.stdin)
            self.process.stdin.flush()
            return ADDRESS.sub("", marshal.load(self.process.stdout))
        return f"{DIED} with {self.stop()}"

    def stop(self) -> str:
        process, self.process = self.process, None
        if not process:
            return ""
        process.kill()
        errors = process.communicate()[1][-300:].decode(errors="replace")
        return f"status {process.returncode} {errors!r}"


class Comparison:
    def __init__(self, reference: list[str], interpreters: Interpreters) -> None:
        self.reference = Worker(reference)
        self.workers = {name: Worker(command) for name, command in interpreters.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        for worker in self.reference, *self.workers.values():
            worker.stop()

    def difference(self, program: str, cpu_seconds: float = 2) -> Difference | None:
        """A program that kills the reference, or outlasts it, has no right answer."""
        theirs = self.reference.output(program, cpu_seconds)
        if theirs.startswith(DIED):
            return None
        for name, worker in self.workers.items():
            # An unoptimized build is slow.
            ours = worker.output(program, 10 * cpu_seconds)
            if ours != theirs:
                lines = zip_longest(ours.split("\n"), theirs.split("\n"), fillvalue="(nothing)")
                return Difference(name, *next(it for it in lines if it[0] != it[1]))
        return None
