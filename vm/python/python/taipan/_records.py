"""What only the host knows: other packages' records and scalars, its time zones, and tables."""

import sys
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, Any

from ._copier import Copier, fields_of, is_a
from ._native import TIME_ZONE_FOLDERS

if TYPE_CHECKING:
    from ._copier import Answer, Shape

# Native code copies these itself. A subclass comes before its base.
NATIVE = [("decimal", "Decimal")] + [
    ("datetime", name) for name in ("datetime", "date", "time", "timedelta", "timezone")
]
RECORDS = ("dataclass", "namedtuple")


class HostCopier(Copier):
    def layout(self, cls: Any) -> "Answer":
        kind, shape, fields = super().layout(cls)
        if kind != "base":
            return "record" if shape and shape[0] in RECORDS else kind, shape, fields
        if is_missing(cls) or is_a(cls, "numpy", "generic"):
            return "converted", None, ()
        for module, name in NATIVE:
            if is_a(cls, module, name):
                return name.lower(), None, ()
        if issubclass(cls, Mapping) and not issubclass(cls, dict):
            return "mapping", None, ()
        return "awaitable" if issubclass(cls, Awaitable) else "base", None, ()

    def shape_of(self, cls: Any) -> "Shape | None":
        """The other side gets a dataclass for a model."""
        if shape := super().shape_of(cls):
            return shape
        if hasattr(cls, "__attrs_attrs__"):
            fields = tuple((field.name, bool(field.eq)) for field in cls.__attrs_attrs__)
        elif is_model(cls):
            names = cls.model_fields if hasattr(cls, "model_fields") else cls.__fields__
            fields = tuple((name, True) for name in names)
        else:
            return None
        options = True, False, False, cls.__hash__ is not None
        return "dataclass", cls.__module__, cls.__qualname__, fields, options

    def constant(self, value: Any) -> "Shape":
        shape = super().constant(value)
        return ("zone", value.key, read_zone(value.key)) if shape[0] == "zone" else shape

    def recipe(self, shape: "Shape") -> "Answer":
        cls = self.classes.get(repr(shape))
        if cls is None or not is_model(cls):
            return super().recipe(shape)
        fields = fields_of(shape)
        construct = cls.model_construct if hasattr(cls, "model_construct") else cls.construct
        return "call", lambda *values: construct(**dict(zip(fields, values, strict=True))), fields

    def convert(self, value: Any, default: Callable[[Any], object] | None) -> object:
        """Something else to copy in place of a value that cannot cross as it is."""
        if is_missing(type(value)):
            return None
        if is_a(type(value), "numpy", "generic") and (plain := from_numpy(value)) is not value:
            return plain
        # Only a zone whose offset never changes has one for no date.
        if isinstance(value, tzinfo) and (offset := fixed_offset(value)) is not None:
            return timezone(offset)
        if default is None:
            name = type(value).__name__
            raise TypeError(f"a '{name}' object cannot be copied into or out of a Vm")
        return default(value)


def is_model(cls: type) -> bool:
    return any(is_a(cls, module, "BaseModel") for module in ("pydantic.main", "pydantic.v1.main"))


def is_missing(cls: type) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and cls in (type(pandas.NaT), type(pandas.NA))


def fixed_offset(zone: tzinfo) -> timedelta | None:
    try:
        return zone.utcoffset(None)
    except (AttributeError, TypeError, NotImplementedError):
        return None


def from_numpy(scalar: Any) -> object:
    """The scalar itself, if Python has nothing that is equal to it."""
    if scalar.dtype.kind in "mM":
        plain = scalar.item()
        # `item` gives a bare count for units that Python lacks.
        if isinstance(plain, int):
            coarse = scalar.astype(f"{scalar.dtype.kind}8[us]")
            plain = coarse.item() if coarse == scalar else plain
        return scalar if isinstance(plain, int) else plain
    return scalar if type(plain := scalar.item()) is type(scalar) else plain


def read_zone(key: str) -> bytes | None:
    """The contents of a zone's file, unless that is where a VM would look for it."""
    import importlib.resources
    import pathlib
    import zoneinfo

    folder = next((it for it in zoneinfo.TZPATH if pathlib.Path(it, key).is_file()), None)
    if folder in TIME_ZONE_FOLDERS:
        return None
    file = pathlib.Path(folder) if folder else importlib.resources.files("tzdata.zoneinfo")
    return file.joinpath(key).read_bytes()


def narrowed(table: Any, names: tuple[str, ...]) -> object:
    """pandas would convert every column to Arrow, and fail on one that holds odd objects."""
    if not is_a(type(table), "pandas", "DataFrame"):
        return table
    wanted = table.loc[:, table.columns.isin(names)]
    return wanted if len(wanted.columns) else wanted.assign(**{"": False})


def zone_named(name: str | None) -> tzinfo | None:
    """The zone of an Arrow timestamp."""
    import zoneinfo

    if name is None or name.startswith(("+", "-")):
        return None if name is None else datetime.strptime(name, "%z").tzinfo
    return UTC if name == "UTC" else zoneinfo.ZoneInfo(name)


def offset_of(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // timedelta(microseconds=1)


def uuid() -> object:
    from uuid import UUID

    return UUID(int=0)
