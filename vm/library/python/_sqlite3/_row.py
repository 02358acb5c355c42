"""A row whose values can be read by name."""

from collections.abc import Iterator

from ._cursor import Cursor


class Row:
    """A row factory. Names match whatever their case."""

    __slots__ = ("_description", "_values")

    def __new__(cls, cursor: Cursor, values: tuple, /) -> Row:
        if not issubclass(type(cursor), Cursor) or not isinstance(values, tuple):
            raise TypeError("Row() takes a sqlite3.Cursor and a tuple")
        row = super().__new__(cls)
        row._description, row._values = cursor.description, values
        return row

    def keys(self) -> list[str]:
        """Return the names of the columns."""
        return [column[0] for column in self._description or ()]

    def __getitem__(self, key: int | slice | str) -> object:
        if not isinstance(key, str):
            if isinstance(key, slice) or hasattr(key, "__index__"):
                return self._values[key]
            raise IndexError("Index must be int or string")
        for column, value in zip(self._description or (), self._values, strict=False):
            name = column[0]
            if name == key or name.isascii() and key.isascii() and name.lower() == key.lower():
                return value
        raise IndexError(f"No item with key {key!r}")

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[object]:
        return iter(self._values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Row):
            return NotImplemented
        return (self._description, self._values) == (other._description, other._values)

    def __hash__(self) -> int:
        return hash(self._description) ^ hash(self._values)
