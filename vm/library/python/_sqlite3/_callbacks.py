"""Passes SQLite's calls on to the functions, aggregates and hooks that a program has given."""

from collections.abc import Callable
from weakref import WeakValueDictionary

import _sqlite_engine

# Each belongs to its connection. SQLite knows it by its id.
_registered: WeakValueDictionary[int, Callback] = WeakValueDictionary()
_shows_tracebacks = False


def enable_callback_tracebacks(enable: bool, /) -> None:
    """Choose whether an exception in a callback is printed, besides failing its statement."""
    global _shows_tracebacks
    _shows_tracebacks = bool(enable)


class Callback:
    def __init__(self, function: Callable) -> None:
        self.function = function
        # The instances of an aggregate, by group.
        self.groups: dict[int, object] = {}
        _registered[id(self)] = self


def dispatch(number: int, method: str, group: int, arguments: tuple) -> object:
    """Called by the engine, which gives SQLite the message of any exception."""
    callback = _registered[number]
    if method == "finalize" and group not in callback.groups:
        return None
    stage = method
    try:
        if bytearray in map(type, arguments):
            arguments = [it.decode() if type(it) is bytearray else it for it in arguments]
        if method == "call":
            return callback.function(*arguments)
        if group not in callback.groups:
            stage = "__init__"
            callback.groups[group] = callback.function()
            stage = method
        instance = callback.groups.pop(group) if method == "finalize" else callback.groups[group]
        result = getattr(instance, method)(*arguments)
        return None if method in ("step", "inverse") else result
    except Exception as error:
        if _shows_tracebacks:
            _sqlite_engine.report(error, callback.function)
        if method == "call":
            raise RuntimeError("user-defined function raised exception") from None
        is_missing = stage == method and isinstance(error, AttributeError) and error.name == method
        fault = "not defined" if is_missing else "raised error"
        raise RuntimeError(f"user-defined aggregate's '{stage}' method {fault}") from None
