"""The exceptions that a call of a VM can raise."""

import builtins
from collections.abc import Callable
from functools import cached_property
from typing import Any


class Reported(Exception):
    """Has a traceback of the script's, which is put into words only if it is read."""

    _report: str | Callable[[], str]

    @cached_property
    def traceback(self) -> str:
        return self._report if isinstance(self._report, str) else self._report()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, {**vars(self), "_report": self.traceback}


class Error(Reported):
    """An exception that the script raised and did not catch."""

    __module__ = "taipan"

    def __init__(
        self, type_name: str, message: str, traceback: str | Callable[[], str] = ""
    ) -> None:
        super().__init__(type_name, message)
        self.type_name, self.message, self._report = type_name, message, traceback

    def __str__(self) -> str:
        return f"{self.type_name}: {self.message}" if self.message else self.type_name


class ConversionError(Error, TypeError):
    """A value is of a kind that cannot be copied into or out of a VM."""

    __module__ = "taipan"

    def __str__(self) -> str:
        return self.message


class InterruptError(Error):
    """`Vm.interrupt` ended the call."""

    __module__ = "taipan"

    def __str__(self) -> str:
        return "the call was interrupted"


class LimitError(Reported):
    """A limit ended the call. The traceback says where the script was."""

    __module__ = "taipan"

    def __init__(self, message: str, traceback: str | Callable[[], str] = "") -> None:
        self.args, self._report = (message,), traceback


class TimeLimitError(LimitError, TimeoutError):
    """The call ran out of time or fuel."""

    __module__ = "taipan"


class MemoryLimitError(LimitError, MemoryError):
    """The VM ran out of memory."""

    __module__ = "taipan"


class OutputLimitError(LimitError):
    """The call printed more than `max_output`."""

    __module__ = "taipan"


class WorkerError(RuntimeError):
    """The process of an isolated VM could not start, died, or had to be killed."""

    __module__ = "taipan"


def summary(error: Exception) -> tuple[str, str]:
    """The nearest builtin class that can be made from a message alone, and that message."""
    base = next(
        base
        for base in type(error).__mro__
        if getattr(builtins, base.__name__, None) is base
        and not issubclass(base, UnicodeError | BaseExceptionGroup)
    )
    # The `str` of a KeyError adds quotes, and the script's own KeyError will add them again.
    message = str(error.args[0] if base is KeyError and error.args else error)
    return base.__name__, message.encode(errors="backslashreplace").decode()
