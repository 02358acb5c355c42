"""Adapters, which turn objects into SQL's values, and converters, which turn them back."""

from collections.abc import Callable

from ._errors import ProgrammingError

__all__ = [
    "PARSE_COLNAMES",
    "PARSE_DECLTYPES",
    "PrepareProtocol",
    "adapt",
    "adapters",
    "converters",
    "register_adapter",
    "register_converter",
]

PARSE_DECLTYPES = 1
PARSE_COLNAMES = 2

adapters: dict[tuple[type, object], Callable] = {}
converters: dict[str, Callable] = {}
# The types that are bound as they are.
plain_types = {type(None), int, float, str, bytes}
_NO_FALLBACK = object()


class PrepareProtocol:
    """What `__conform__` is asked to adapt an object to."""

    __module__ = "sqlite3"


def register_adapter(type: type, adapter: Callable, /) -> None:
    """Have `adapter` turn each object of exactly this type into a value of SQL."""
    plain_types.discard(type)
    adapters[type, PrepareProtocol] = adapter


def register_converter(typename: str, converter: Callable, /) -> None:
    """Have `converter` turn the bytes of each value of this SQL type into an object."""
    converters[str.upper(typename)] = converter


def adapt(obj: object, proto: object = PrepareProtocol, alt: object = _NO_FALLBACK, /) -> object:
    """Return the object as the protocol wants it, or else `alt`."""
    if (adapter := adapters.get((type(obj), proto))) is not None:
        return adapter(obj)
    for asked, method, argument in (proto, "__adapt__", obj), (obj, "__conform__", proto):
        if hasattr(asked, method):
            try:
                if (adapted := getattr(asked, method)(argument)) is not None:
                    return adapted
            except TypeError:
                continue
    if alt is _NO_FALLBACK:
        raise ProgrammingError("can't adapt type")
    return alt


def converter_for(name: str, declared_type: str | None, detect_types: int) -> Callable | None:
    """For a column such as `point [pair]`, or one declared as `pair(2) not null`."""
    names = []
    if detect_types & PARSE_COLNAMES and "]" in (bracketed := name.partition("[")[2]):
        names.append(bracketed.partition("]")[0].rpartition("[")[2])
    if detect_types & PARSE_DECLTYPES and declared_type:
        names.append(declared_type.partition(" ")[0].partition("(")[0])
    return next((converters[it.upper()] for it in names if it.upper() in converters), None)
