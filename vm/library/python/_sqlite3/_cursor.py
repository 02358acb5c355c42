"""Running one statement at a time, and reading its rows."""

import operator
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from ._errors import OperationalError, ProgrammingError
from ._values import PARSE_COLNAMES, PrepareProtocol, adapt, converter_for, plain_types

_COMMENTS = rb"(?:\s|--[^\n]*|/\*.*?(?:\*/|\Z))*+"
_NOTHING = re.compile(_COMMENTS, re.DOTALL)
_CHANGES_ROWS = re.compile(_COMMENTS + rb"(?:insert|update|delete|replace)", re.DOTALL | re.I)


def _encoded(sql: str, method: str, null_error: Exception) -> bytes:
    if not isinstance(sql, str):
        raise TypeError(f"{method}() argument 1 must be str, not {type(sql).__name__}")
    if "\0" in sql:
        raise null_error
    return sql.encode() + b"\0"


def _bind(statement: object, names: list[str | None], parameters: object) -> None:
    if isinstance(parameters, dict):
        values = [_named(parameters, index, name) for index, name in enumerate(names, 1)]
    elif not hasattr(type(parameters), "__getitem__"):
        raise ProgrammingError("parameters are of unsupported type")
    elif len(parameters) != len(names):
        raise ProgrammingError(
            "Incorrect number of bindings supplied. The current statement uses "
            f"{len(names)}, and there are {len(parameters)} supplied."
        )
    else:
        for index, name in enumerate(names, 1):
            if name and name[0] != "?":
                raise ProgrammingError(
                    f"Binding {index} ('{name}') is a named parameter, but you supplied a "
                    "sequence which requires nameless (qmark) placeholders."
                )
        values = [parameters[index] for index in range(len(names))]
    for index, value in enumerate(values, 1):
        if type(value) not in plain_types:
            value = adapt(value, PrepareProtocol, value)
        if not statement.bind(index, value):
            kind = type(value).__name__
            raise ProgrammingError(
                f"Error binding parameter {index}: type '{kind}' is not supported"
            )


def _named(parameters: dict, index: int, name: str | None) -> object:
    if name is None:
        raise ProgrammingError(
            f"Binding {index} has no name, but you supplied a dictionary (which has only names)."
        )
    try:
        return parameters[name[1:]]
    except KeyError:
        message = f"You did not supply a value for binding parameter :{name[1:]}."
        raise ProgrammingError(message) from None


class Cursor:
    """Runs SQL statements, and gives their rows."""

    _connection = _statement = _next_row = _description = _lastrowid = row_factory = None
    _is_closed = _is_running = False
    _rowcount = -1
    _arraysize = 1

    def __init__(self, connection: object, /) -> None:
        from ._connection import Connection

        if not isinstance(connection, Connection):
            kind = type(connection).__name__
            raise TypeError(f"Cursor() argument 1 must be sqlite3.Connection, not {kind}")
        connection._check_thread()
        self._connection = connection

    connection = property(lambda self: self._connection)
    description = property(lambda self: self._description)
    lastrowid = property(lambda self: self._lastrowid)
    rowcount = property(lambda self: self._rowcount)

    @property
    def arraysize(self) -> int:
        return self._arraysize

    @arraysize.setter
    def arraysize(self, size: int) -> None:
        self._arraysize = _size(size)

    def _check(self) -> object:
        if self._connection is None:
            raise ProgrammingError("Base Cursor.__init__ not called.")
        if self._is_running:
            raise ProgrammingError("Recursive use of cursors not allowed.")
        if self._is_closed:
            raise ProgrammingError("Cannot operate on a closed cursor.")
        return self._connection._check()

    @contextmanager
    def _running(self) -> Iterator[object]:
        with self._connection._lock:
            database = self._check()
            self._is_running = True
            try:
                yield database
            except BaseException:
                self._rowcount = -1
                self._finish()
                raise
            finally:
                self._is_running = False

    def _finish(self) -> None:
        statement, self._statement, self._next_row = self._statement, None, None
        if statement is not None:
            self._connection._busy_cursors.discard(self)
            statement.close()

    def _advance(self, database: object) -> None:
        """Stays a row ahead, so that a statement lets go of its locks with its last row."""
        is_raw = self._connection.text_factory is not str or self._connection._detect_types
        self._next_row = self._statement.step(bool(is_raw))
        if self._next_row is None and self._rowcount >= 0:
            self._rowcount += database.changes()[0]

    def _run(self, method: str, sql: str, parameter_sets: Iterable) -> Cursor:
        text = _encoded(sql, method, ProgrammingError("the query contains a null character"))
        self._check()
        with self._running() as database:
            self._finish()
            self._description = None
            statement, end = database.prepare(text, 0)
            if not _NOTHING.fullmatch(text, end, len(text) - 1):
                raise ProgrammingError("You can only execute one statement at a time.")
            changes_rows = _CHANGES_ROWS.match(text)
            self._rowcount = 0 if changes_rows else -1
            if method == "executemany" and not changes_rows:
                raise ProgrammingError("executemany() can only execute DML statements.")
            if statement is None:
                return self
            if changes_rows:
                self._connection._begin_implicitly()
            self._statement, names = statement, statement.parameter_names()
            for parameters in parameter_sets:
                self._connection._check()
                statement.reset()
                _bind(statement, names, parameters)
                self._advance(database)
                while method == "executemany" and self._next_row is not None:
                    self._advance(database)
            self._describe(statement.columns())
            if method == "execute":
                self._lastrowid = database.changes()[2]
            if self._next_row is None:
                self._finish()
            else:
                self._connection._busy_cursors.add(self)
        return self

    def _describe(self, columns: list[tuple[str, str | None]]) -> None:
        detect_types = self._connection._detect_types
        names = [name for name, _ in columns]
        if detect_types & PARSE_COLNAMES:
            names = [re.sub(r"(?s) ?\[.*", "", name) for name in names]
        self._description = tuple((name, *[None] * 6) for name in names) or None
        self._converters = [converter_for(*column, detect_types) for column in columns]

    def _converted(self, index: int, value: object) -> object:
        converter, text_factory = self._converters[index], self._connection.text_factory
        if converter is not None:
            data = bytes(value) if isinstance(value, bytes | bytearray) else str(value).encode()
            return None if value is None or not data else converter(data)
        if type(value) is not bytearray:
            return value
        if text_factory is not str:
            return text_factory(bytes(value))
        try:
            return value.decode()
        except UnicodeDecodeError:
            name, text = self._description[index][0], value.decode(errors="replace")
            message = f"Could not decode to UTF-8 column '{name}' with text '{text}'"
            raise OperationalError(message) from None

    def execute(self, sql: str, parameters: object = (), /) -> Cursor:
        """Run one statement."""
        return self._run("execute", sql, [parameters])

    def executemany(self, sql: str, seq_of_parameters: Iterable, /) -> Cursor:
        """Run one statement that changes rows, once for each set of parameters."""
        return self._run("executemany", sql, iter(seq_of_parameters))

    def executescript(self, sql_script: str, /) -> Cursor:
        """Run any number of statements."""
        text = _encoded(sql_script, "executescript", ValueError("embedded null character"))
        self._check()
        self._connection._commit_implicitly()
        self._connection._run_script(text)
        return self

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> object:
        self._check()
        if (row := self._next_row) is None:
            raise StopIteration
        with self._running() as database:
            if self._connection._detect_types or bytearray in map(type, row):
                row = tuple([self._converted(*column) for column in enumerate(row)])
            self._advance(database)
            if self._next_row is None:
                self._finish()
        return row if self.row_factory is None else self.row_factory(self, row)

    def fetchone(self) -> object:
        """Return the next row, or None."""
        return next(iter(Cursor.fetchmany(self, 1)), None)

    def fetchmany(self, size: int | None = None) -> list:
        """Return up to `size` rows, or `arraysize`."""
        self._check()
        rows = iter(Cursor.__next__.__get__(self), object())
        return list(islice(rows, self._arraysize if size is None else _size(size)))

    def fetchall(self) -> list:
        """Return the rows that are left."""
        return Cursor.fetchmany(self, 2**32 - 1)

    def close(self) -> None:
        """Make the cursor unusable."""
        if not self._is_closed:
            self._check()
            with self._running():
                self._finish()
                self._is_closed = True

    def setinputsizes(self, sizes: object, /) -> None:
        """The DB-API asks for this, and SQLite has no use for it."""

    def setoutputsize(self, size: object, column: object = None, /) -> None:
        """The DB-API asks for this, and SQLite has no use for it."""

    def __del__(self) -> None:
        if self._statement is not None:
            with self._connection._lock:
                self._finish()

    def __reduce_ex__(self, protocol: int) -> None:
        raise TypeError("cannot pickle 'sqlite3.Cursor' object")


def _size(size: int) -> int:
    size = operator.index(size)
    if size < 0:
        raise ValueError("value must be positive")
    if size >= 2**32:
        raise OverflowError("Python int too large for C uint32_t")
    return size
