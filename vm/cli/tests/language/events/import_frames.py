"""A debugger that skips `importlib` sees none of the import system, and `trace` names a method's class."""

import importlib
import sys
import trace
from types import FrameType

seen = set()


def watch(frame: FrameType, event: str, argument: object) -> None:
    seen.add(frame.f_globals["__name__"].partition(".")[0])


sys.settrace(watch)
importlib.import_module("colorsys")
sys.settrace(None)
print(sorted(seen - {"zipimport"}))


class Owner:
    def method(self) -> None:
        pass


tracer = trace.Trace(countfuncs=True)
tracer.runfunc(Owner().method)
print([name for _, _, name in tracer.results().calledfuncs])
