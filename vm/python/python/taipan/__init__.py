"""Evaluates Python that you did not write: contained, within limits, and faster than `eval`.

>>> vm = Vm(max_time=0.5, max_memory=64 << 20)
>>> rule = vm.compile("price * qty * (0.9 if qty > 10 else 1)")
>>> rule.names
('price', 'qty')
>>> rule(price=2.5, qty=20)
45.0
"""

import os

from . import _native
from ._errors import (
    ConversionError,
    Error,
    InterruptError,
    LimitError,
    MemoryLimitError,
    OutputLimitError,
    TimeLimitError,
    WorkerError,
)
from ._native import Column, Pool, Rule, Vm

__all__ = [
    "Column",
    "ConversionError",
    "Error",
    "InterruptError",
    "LimitError",
    "MemoryLimitError",
    "OutputLimitError",
    "Pool",
    "Rule",
    "TimeLimitError",
    "Vm",
    "WorkerError",
]
__version__ = _native.VERSION

os.register_at_fork(before=_native.before_fork, after_in_child=_native.after_fork_in_child)
