"""Describes classes in plain data, and makes stand-ins for them on the other side.

Native code asks about each class once, and then copies its instances itself. This file runs in the
host and in the VM, so it imports a module only once a value needs it. A script can forge any shape,
so following one calls nothing that the shape chooses.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    # A kind, and for a class its module, its name, its fields or members, and its options.
    Shape = tuple[Any, ...]
    # What to do, with what, and the names of the fields.
    Answer = tuple[str, Any, Sequence[str]]

IN_VM = __name__ != "taipan._copier"
OPTIONS = ("eq", "order", "frozen", "unsafe_hash")
MOST_FIELDS = 1000
MOST_MEMBERS = 10_000
MOST_STAND_INS = 1000
# Arithmetic on larger ints could keep the host busy.
MOST_BITS = 4096
# The module, the class and the fields of the library's values that are made from their fields.
LIBRARY = {
    "complex": ("builtins", "complex", ("real", "imag")),
    "range": ("builtins", "range", ("start", "stop", "step")),
    "uuid": ("uuid", "UUID", ("int",)),
}
BASES = (int, float, str, bytes, tuple, list, dict, set, frozenset)

stand_ins: dict[str, Any] = {}


def is_a(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(cls, base)


class Copier:
    """One side of one VM."""

    def __init__(self) -> None:
        # An instance that has crossed comes back as one of its own class.
        self.classes: dict[str, Any] = {}

    def layout(self, cls: Any) -> Answer:
        """How the instances of a class leave."""
        if is_a(cls, "enum", "EnumType") or is_a(cls, "zoneinfo", "ZoneInfo"):
            return "constants", None, ()
        for kind, (module, name, fields) in LIBRARY.items():
            if is_a(cls, module, name):
                return "fields", (kind,), fields
        if shape := self.shape_of(cls):
            self.classes[repr(shape)] = cls
            return "fields", shape, fields_of(shape)
        return "base", None, ()

    def shape_of(self, cls: Any) -> Shape | None:
        place = cls.__module__, cls.__qualname__
        if is_a(cls, "enum", "Enum"):
            members = tuple((name, member._value_) for name, member in cls.__members__.items())
            return "enum", *place, members, enum_options(cls)
        if issubclass(cls, tuple) and isinstance(getattr(cls, "_fields", None), tuple):
            return "namedtuple", *place, cls._fields, ()
        if hasattr(cls, "__dataclass_fields__") and not issubclass(cls, BASES):
            import dataclasses

            fields = tuple((field.name, field.compare) for field in dataclasses.fields(cls))
            options = tuple(getattr(cls.__dataclass_params__, option) for option in OPTIONS)
            return "dataclass", *place, fields, options
        return None

    def constant(self, value: Any) -> Shape:
        """The shape of an enum's class, or of a time zone."""
        if isinstance(value, type):
            return "class", self.layout(value)[1]
        if value.key is None:
            raise TypeError("a ZoneInfo that has no key cannot be copied into or out of a Vm")
        return "zone", value.key, None

    def recipe(self, shape: Shape) -> Answer:
        """How to make what has a shape."""
        match shape:
            case ("class", inner):
                return "constant", self.class_for(inner), ()
            case ("zone", str(key), contents):
                return "constant", zone(key, contents), ()
            case (str(kind),):
                return "call", library_maker(kind), LIBRARY[kind][2]
            case ("enum", *_):
                return "call", member_finder(self.class_for(shape)), fields_of(shape)
        return (
            "tuple" if shape[0] == "namedtuple" else "fill",
            self.class_for(shape),
            fields_of(shape),
        )

    def class_for(self, shape: Shape) -> Any:
        return self.classes.get(repr(shape)) or stand_in(shape)

    def attribute(self, name: str, description: tuple[Any, ...]) -> object:
        """An attribute through which `inspect` learns about a function of the host's."""
        import inspect

        _, _, is_async, signature = description
        if name == "_is_coroutine_marker":
            return is_async and vars(inspect)["_is_coroutine_mark"]
        if signature is None:
            return None
        parameters = [
            inspect.Parameter(name, kind, default=revive(default), annotation=revive(annotation))
            for name, kind, default, annotation in signature[0]
        ]
        return inspect.Signature(parameters, return_annotation=revive(signature[1]))


class Shown:
    """Stands for a default or an annotation of the host's, of which only the text crosses."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def revive(described: tuple[str, Any] | None) -> Any:
    if described is None:
        return sys.modules["inspect"].Parameter.empty
    kind, value = described
    if kind == "builtin":
        return getattr(sys.modules["builtins"], value)
    return Shown(value) if kind == "text" else value


def fields_of(shape: Shape) -> Sequence[str]:
    kind, _, _, parts, _ = shape
    if kind == "enum":
        return ("_value_",)
    return [name for name, _ in parts] if kind == "dataclass" else list(parts)


def modest(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        raise TypeError(f"a range or an enum cannot be copied with an int of over {MOST_BITS} bits")
    return value


def library_maker(kind: str) -> Any:
    if kind == "uuid":
        import uuid

        return lambda number: uuid.UUID(int=number)
    return complex if kind == "complex" else lambda *parts: range(*map(modest, parts))


def member_finder(cls: Any) -> Any:
    import functools

    def find(value: object) -> object:
        return cls(modest(value))

    is_hashable = all(type(member._value_) in (int, str) for member in cls.__members__.values())
    return functools.lru_cache(MOST_FIELDS)(find) if is_hashable else find


def zone(key: str, contents: bytes | None) -> object:
    """The host sends the contents of a zone's file unless the VM can read that itself."""
    import io
    import zoneinfo

    if IN_VM and contents:
        return zoneinfo.ZoneInfo.from_file(io.BytesIO(contents), key)
    return zoneinfo.ZoneInfo(key)


def enum_options(cls: Any) -> tuple[str, str, str]:
    """The library's base, the type that is mixed in, and what a flag does with other bits."""
    bases = ("IntFlag", "IntEnum", "StrEnum", "Flag", "Enum")
    base = next(name for name in bases if is_a(cls, "enum", name))
    mixin = next((it.__name__ for it in BASES[:4] if issubclass(cls, it)), "")
    return base, mixin, cls._boundary_.value if "Flag" in base else ""


def stand_in(shape: Shape) -> Any:
    """A class with the fields or members of one on the other side, and none of its methods."""
    if known := stand_ins.get(key := repr(shape)):
        return known
    kind, module, name, parts, options = shape
    most = MOST_MEMBERS if kind == "enum" else MOST_FIELDS
    names = [part[0] for part in parts] if kind == "enum" else fields_of(shape)
    if len(names) > most or any(is_special(kind, it) for it in names):
        raise TypeError(f"{name} has over {most} fields, or one with a special name")
    make = {"dataclass": make_dataclass, "namedtuple": make_namedtuple, "enum": make_enum}[kind]
    cls = make(name.rpartition(".")[2], parts, options)
    cls.__module__, cls.__qualname__, cls.__taipan_shape__ = str(module), name, shape
    cls.__reduce_ex__ = reduce_stand_in
    if len(stand_ins) >= MOST_STAND_INS:
        stand_ins.clear()
    return stand_ins.setdefault(key, cls)


def is_special(kind: str, name: str) -> bool:
    return name.startswith("__") or kind == "enum" and name.startswith("_") and name.endswith("_")


def make_dataclass(name: str, fields: Any, options: Any) -> Any:
    import dataclasses

    settings: dict[str, Any] = dict(zip(OPTIONS, options, strict=True))
    fields = [(field, object, dataclasses.field(compare=compare)) for field, compare in fields]
    # Without a docstring, it would import `inspect` to write one.
    return dataclasses.make_dataclass(name, fields, namespace={"__doc__": name}, **settings)


def make_namedtuple(name: str, fields: Any, _: object) -> Any:
    import collections

    return collections.namedtuple(name, fields, rename=True)


def make_enum(name: str, members: Any, options: Any) -> Any:
    import enum

    bases: Any = enum.IntFlag, enum.IntEnum, enum.StrEnum, enum.Flag, enum.Enum
    base = {it.__name__: it for it in bases}[options[0]]
    mixin = {it.__name__: it for it in BASES[:4] if not issubclass(base, it)}.get(options[1])
    boundary = enum.FlagBoundary(options[2]) if options[2] else None
    members = [(member, modest(value)) for member, value in members]
    return base(name, members, type=mixin, boundary=boundary)


def reduce_stand_in(instance: Any, _protocol: int) -> tuple[Any, ...]:
    shape = instance.__taipan_shape__
    return load, (shape, tuple(getattr(instance, name) for name in fields_of(shape)))


def load(shape: Shape, values: tuple[object, ...]) -> object:
    cls = stand_in(shape)
    if shape[0] != "dataclass":
        return cls(*values)
    instance: object = object.__new__(cls)
    for name, value in zip(fields_of(shape), values, strict=True):
        object.__setattr__(instance, name, value)
    return instance


def load_stand_in(shape: Shape, values: tuple[object, ...]) -> object:
    """For pickles from when every stand-in was a dataclass."""
    return load(("dataclass", *shape), values)
