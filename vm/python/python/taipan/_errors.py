"""The exceptions that a call of a VM can raise."""

import builtins


class Error(Exception):
    """An exception that the script raised and did not catch."""

    __module__ = "taipan"

    def __init__(self, type_name: str, message: str, traceback: str = "") -> None:
        super().__init__(type_name, message, traceback)
        self.type_name = type_name
        self.message = message
        self.traceback = traceback

    def __str__(self) -> str:
        return f"{self.type_name}: {self.message}" if self.message else self.type_name


class ConversionError(Error, TypeError):
    """A value is of a kind that cannot be copied into or out of a VM."""

    __module__ = "taipan"

    def __str__(self) -> str:
        return self.message


class TimeLimitError(TimeoutError):
    """The call ran out of time or fuel."""

    __module__ = "taipan"


class MemoryLimitError(MemoryError):
    """The VM ran out of memory."""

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
