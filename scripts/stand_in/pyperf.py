"""Takes the place of pyperf, so that a program of pyperformance runs in one small process.

The real one needs a C extension, and its imports would outweigh the program's own memory.
Options come as `name=value` arguments. Each measurement is appended to the file that
MEASUREMENTS names, as a Python literal: (name, seconds, peak bytes, result).
"""

from __future__ import annotations

import os
import sys
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

SAMPLE_SECONDS = 0.05
LEAST_SAMPLES = 2
LEAST_SECONDS = 0.6


def python_implementation() -> str:
    return sys.implementation.name


class Options:
    """Both the parser and what it parsed."""

    def add_argument(self, *flags: str, **settings: object) -> None:
        name = str(settings.get("dest") or flags[-1]).lstrip("-").replace("-", "_")
        given = dict(word.split("=") for word in sys.argv[1:])
        if settings.get("action") == "store_true":
            setattr(self, name, name in given)
        else:
            setattr(self, name, given.get(name, settings.get("default")))


def peak_bytes() -> int:
    # Unlike getrusage, this leaves out what the parent held before exec.
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


class Runner:
    def __init__(self, **settings: object) -> None:
        self.metadata: dict[str, object] = {}
        self.argparser = self.args = Options()
        self.result: object = None

    def parse_args(self) -> Options:
        return self.args

    def bench_time_func(
        self, name: str, timer: Callable[..., float], *arguments: object, **settings: object
    ) -> None:
        def sample(loops: int) -> tuple[float, float]:
            """The timer's seconds for one loop, and the whole call's, with its set-up."""
            start = perf_counter()
            return timer(loops, *arguments) / loops, perf_counter() - start

        # A JIT gets faster as it goes, so the loops that fill a sample are counted anew each time.
        began, loops, times = perf_counter(), 1, list[float]()
        while len(times) < LEAST_SAMPLES or perf_counter() - began < LEAST_SECONDS:
            seconds, spent = sample(loops)
            times.append(seconds)
            loops = max(1, round(loops * SAMPLE_SECONDS / spent))
        best = min(times)
        result = self.result if isinstance(self.result, int) else None
        with open(os.environ["MEASUREMENTS"], "a") as measurements:
            print((name, best, peak_bytes(), result), file=measurements)

    def bench_func(
        self, name: str, function: Callable[..., object], *arguments: object, **settings: object
    ) -> None:
        def timer(loops: int) -> float:
            start = perf_counter()
            for _ in range(loops):
                self.result = function(*arguments)
            return perf_counter() - start

        self.bench_time_func(name, timer)

    def bench_async_func(
        self,
        name: str,
        function: Callable[..., Awaitable[object]],
        *arguments: object,
        **settings: object,
    ) -> None:
        import asyncio

        async def timer(loops: int) -> float:
            start = perf_counter()
            for _ in range(loops):
                await function(*arguments)
            return perf_counter() - start

        self.bench_time_func(name, lambda loops: asyncio.run(timer(loops)))
