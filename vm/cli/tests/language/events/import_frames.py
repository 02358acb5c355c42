"""A debugger that skips `importlib` sees none of the import system."""

import importlib
import sys
from types import FrameType

seen = set()


def watch(frame: FrameType, event: str, argument: object) -> None:
    seen.add(frame.f_globals["__name__"].partition(".")[0])


sys.settrace(watch)
importlib.import_module("colorsys")
sys.settrace(None)
print(sorted(seen - {"zipimport"}))
