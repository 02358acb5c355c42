"""Records that are not plain dicts."""

import dataclasses
from collections.abc import Mapping
from typing import Any


def as_mapping(record: object) -> Mapping[str, Any]:
    if isinstance(record, Mapping):
        return record
    if dataclasses.is_dataclass(record) and not isinstance(record, type):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    raise TypeError(f"a record must be a mapping or a dataclass, not {type(record).__name__}")
