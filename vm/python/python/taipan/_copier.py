"""Copies the values that are not plain data, by describing each in terms of plain data.

This file runs in the host and in the VM, so it imports a module only once a value needs it.
A script can forge any description, so rebuilding one calls nothing that the description chooses.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Description = tuple[Any, ...]
    # The module, the name, each field with whether it compares, and the values of `OPTIONS`.
    Shape = tuple[str, str, tuple[tuple[str, bool], ...], tuple[bool, ...]]

OPTIONS = ("eq", "order", "frozen", "unsafe_hash")
MOST_FIELDS = 1000
MOST_STAND_INS = 1000

stand_ins: dict[Shape, type] = {}


def is_a(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


class Copier:
    """One side of one VM."""

    def __init__(self) -> None:
        # A dataclass that has crossed comes back as an instance of its own class.
        self.classes: dict[Shape, type] = {}
        self.shapes: dict[type, Shape] = {}

    def describe(self, value: Any) -> Description:
        if is_a(value, "decimal", "Decimal"):
            return "decimal", sys.modules["decimal"].Decimal.__str__(value)
        if isinstance(value, int):
            size = value.bit_length() // 8 + 1
            return "int", value.to_bytes(size, signed=True)
        if isinstance(value, float):
            return "float", float.__float__(value)
        if isinstance(value, str):
            return "str", value.encode("utf-8", "surrogatepass")
        if isinstance(value, complex):
            return "complex", value.real, value.imag
        if isinstance(value, bytearray):
            return "bytearray", bytes(value)
        if isinstance(value, range):
            return "range", value.start, value.stop, value.step
        if hasattr(type(value), "__dataclass_fields__"):
            shape = self.shape_of(type(value))
            return "dataclass", shape, *(getattr(value, name) for name, _ in shape[2])
        if description := describe_time(value):
            return description
        raise TypeError(f"a '{type(value).__name__}' object cannot be copied into or out of a Vm")

    def shape_of(self, cls: Any) -> Shape:
        if cls not in self.shapes:
            import dataclasses

            fields = tuple((field.name, field.compare) for field in dataclasses.fields(cls))
            options = tuple(getattr(cls.__dataclass_params__, option) for option in OPTIONS)
            shape = (cls.__module__, cls.__qualname__, fields, options)
            # A script that is run again makes its classes again.
            self.shapes.pop(self.classes.get(shape, cls), None)
            self.classes[shape], self.shapes[cls] = cls, shape
        return self.shapes[cls]

    def rebuild(self, kind: str, *parts: Any) -> object:
        match kind:
            case "decimal":
                import decimal

                return decimal.Decimal(*parts)
            case "int":
                return int.from_bytes(memoryview(*parts), signed=True)
            case "float":
                return float(*parts)
            case "str":
                return str(parts[0], "utf-8", "surrogatepass")
            case "complex":
                return complex(*parts)
            case "bytearray":
                return bytearray(memoryview(*parts))
            case "range":
                return range(*parts)
            case "dataclass":
                return fill(self.classes.get(parts[0]) or stand_in(parts[0]), parts[0], parts[1:])
            case _:
                return rebuild_time(kind, parts)


def fill(cls: type, shape: Shape, values: tuple[object, ...]) -> object:
    """Makes an instance as `copy` does, so `__post_init__` does not run a second time."""
    instance: object = object.__new__(cls)
    for (name, _), value in zip(shape[2], values, strict=True):
        object.__setattr__(instance, name, value)
    return instance


def load_stand_in(shape: Shape, values: tuple[object, ...]) -> object:
    return fill(stand_in(shape), shape, values)


def stand_in(shape: Shape) -> type:
    """A dataclass with the fields of one on the other side, and none of its methods."""
    if known := stand_ins.get(shape):
        return known
    import dataclasses

    module, name, fields, options = shape
    if len(fields) > MOST_FIELDS or any(field.startswith("__") for field, _ in fields):
        raise TypeError(f"{name} has over {MOST_FIELDS} fields, or one that starts with '__'")

    def reduce(self: object) -> Description:
        return load_stand_in, (shape, tuple(getattr(self, field) for field, _ in fields))

    settings: dict[str, Any] = dict(zip(OPTIONS, options, strict=True))
    cls = dataclasses.make_dataclass(
        name.rpartition(".")[2],
        [(field, object, dataclasses.field(compare=compare)) for field, compare in fields],
        namespace={"__reduce__": reduce},
        **settings,
    )
    cls.__module__, cls.__qualname__ = module, name
    if len(stand_ins) >= MOST_STAND_INS:
        stand_ins.clear()
    return stand_ins.setdefault(shape, cls)


def describe_time(value: Any) -> Description | None:
    if is_a(value, "datetime", "datetime"):
        return "datetime", value.fold, *value.timetuple()[:6], value.microsecond, value.tzinfo
    if is_a(value, "datetime", "date"):
        return "date", value.year, value.month, value.day
    if is_a(value, "datetime", "time"):
        clock = value.hour, value.minute, value.second, value.microsecond
        return "time", value.fold, *clock, value.tzinfo
    if is_a(value, "datetime", "timedelta"):
        return "timedelta", value.days, value.seconds, value.microseconds
    if is_a(value, "datetime", "timezone"):
        return "timezone", *value.__getinitargs__()
    if is_a(value, "zoneinfo", "ZoneInfo") and value.key is not None:
        return "zone", value.key, None if IN_VM else read_zone(value.key)
    return None


def rebuild_time(kind: str, parts: tuple[Any, ...]) -> object:
    import datetime

    match kind:
        case "datetime" | "time":
            return getattr(datetime, kind)(*parts[1:], fold=parts[0])
        case "date" | "timedelta" | "timezone":
            return getattr(datetime, kind)(*parts)
        case "zone":
            return rebuild_zone(*parts)
    raise TypeError("the value has no valid description")


IN_VM = __name__ != "taipan._copier"
# The host keeps each zone's file, and the VM, which has no files, the zone made from it.
zones: dict[str, Any] = {}


def read_zone(key: str) -> object:
    if key not in zones:
        import importlib.resources
        import pathlib
        import zoneinfo

        found = (
            path for folder in zoneinfo.TZPATH if (path := pathlib.Path(folder, key)).is_file()
        )
        file = next(found, None) or importlib.resources.files("tzdata.zoneinfo").joinpath(key)
        zones[key] = file.read_bytes()
    return zones[key]


def rebuild_zone(key: str, contents: bytes) -> object:
    import io
    import zoneinfo

    if not IN_VM:
        return zoneinfo.ZoneInfo(key)
    if key not in zones:
        zones[key] = zoneinfo.ZoneInfo.from_file(io.BytesIO(contents), key)
    return zones[key]
