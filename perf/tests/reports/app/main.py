"""Has something for each part of the page, and runs long enough to be sampled in any build."""

import asyncio
import dataclasses
import importlib
import threading
import time

from blog.models import deep
from shop.models import Lazy, work


@dataclasses.dataclass
class Point:
    across: int
    down: int


def spend(seconds, step):
    end = time.process_time() + seconds
    while time.process_time() < end:
        step()


async def sort():
    numbers = [number * 7919 % 100_003 for number in range(100_000)]
    spend(0.1, lambda: sorted(numbers))


async def start():
    await asyncio.create_task(sort(), name="sorter")


importlib.import_module("colorsys")
spend(0.6, lambda: deep(3, 50_000))
spend(0.2, lambda: work(Lazy()))
spend(0.05, lambda: Point(1, 2))
asyncio.run(start())
sleeper = threading.Thread(target=time.sleep, args=(0.05,), name="sleeper")
sleeper.start()
sleeper.join()
