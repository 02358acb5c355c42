"""A connection: its transactions, and the functions and hooks that it is given."""

import os
import sys
import time
import warnings
from _thread import RLock, get_ident
from collections.abc import Callable, Iterable, Iterator
from weakref import WeakSet

import _sqlite_engine

from . import _errors
from ._callbacks import Callback
from ._constants import CONSTANTS
from ._cursor import Cursor
from ._errors import NotSupportedError, ProgrammingError

LEGACY_TRANSACTION_CONTROL = -1
# How often a long statement lets signal handlers and other threads run.
_INSTRUCTIONS_PER_PAUSE = 100_000


def connect(database: object, *arguments: object, **options: object) -> Connection:
    """Open the database in a file, or with ":memory:" a new one. The options are Connection's."""
    factory = arguments[4] if len(arguments) > 4 else options.get("factory", Connection)
    return factory(database, *arguments, **options)


def _waiter(timeout: float) -> Callable[[int], bool]:
    deadline = 0.0

    def wait(attempts: int) -> bool:
        nonlocal deadline
        if attempts == 0:
            deadline = time.monotonic() + timeout
        left = deadline - time.monotonic()
        time.sleep(max(0, min(left, 0.001 * (attempts + 1), 0.1)))
        return left > 0

    return wait


def _unsupported(name: str) -> Callable:
    def method(self: Connection, *arguments: object, **options: object) -> None:
        self._check()
        raise NotSupportedError(f"Taipan's sqlite3 does not have Connection.{name}()")

    return method


class Connection:
    """A connection to an SQLite database."""

    _database = _lock = _thread = None

    def __init__(
        self,
        database: object,
        timeout: float = 5.0,
        detect_types: int = 0,
        isolation_level: str | None = "",
        check_same_thread: bool = True,
        factory: object = None,
        cached_statements: int = 128,
        uri: bool = False,
        *,
        autocommit: int = LEGACY_TRANSACTION_CONTROL,
    ) -> None:
        sys.audit("sqlite3.connect", database)
        self._isolation_level = _checked_level(isolation_level)
        self._autocommit = _checked_mode(autocommit)
        self._database = _sqlite_engine.open(os.fsencode(database), bool(uri))
        # A thread that waited inside SQLite would keep its turn, which the other one needs.
        self._lock = RLock()
        self._thread = get_ident() if check_same_thread else None
        self._detect_types = detect_types
        self._busy_cursors: WeakSet[Cursor] = WeakSet()
        self._callbacks: dict[tuple[str, bytes, int], Callback | None] = {}
        self.row_factory, self.text_factory = None, str
        self._register("busy", _waiter(timeout))
        Connection.set_progress_handler(self, None, 0)
        if autocommit is False:
            self._run_script(b"BEGIN\0")

    def _check_thread(self) -> None:
        if self._thread not in (None, get_ident()):
            raise ProgrammingError(
                "SQLite objects created in a thread can only be used in that same thread. The "
                f"object was created in thread id {self._thread} and this is thread id "
                f"{get_ident()}."
            )

    def _check(self) -> object:
        self._check_thread()
        if self._lock is None:
            raise ProgrammingError("Base Connection.__init__ not called.")
        if self._database is None:
            raise ProgrammingError("Cannot operate on a closed database.")
        return self._database

    def _run_script(self, text: bytes) -> None:
        position = 0
        with self._lock:
            while position < len(text) - 1:
                statement, position = self._check().prepare(text, position)
                while statement is not None and statement.step(True) is not None:
                    pass

    def _begin_implicitly(self) -> None:
        is_legacy = self._autocommit == LEGACY_TRANSACTION_CONTROL
        if is_legacy and self._isolation_level is not None and not self.in_transaction:
            self._run_script(f"BEGIN {self._isolation_level}\0".encode())

    def _commit_implicitly(self) -> None:
        if self._autocommit == LEGACY_TRANSACTION_CONTROL:
            self._end(b"COMMIT")

    def _end(self, command: bytes) -> None:
        if self.in_transaction and self._autocommit is not True:
            self._run_script(command + b"\0")
        if self._autocommit is False:
            self._run_script(b"BEGIN\0")

    def commit(self) -> None:
        """Make the open transaction last."""
        self._end(b"COMMIT")

    def rollback(self) -> None:
        """Undo the open transaction."""
        self._end(b"ROLLBACK")

    def __enter__(self) -> Connection:
        self._check()
        return self

    def __exit__(self, kind: type | None, *details: object) -> bool:
        try:
            self._end(b"COMMIT" if kind is None else b"ROLLBACK")
        except _errors.Error:
            self._end(b"ROLLBACK")
            raise
        return False

    def close(self) -> None:
        """Close the database, and so undo any open transaction."""
        self._check_thread()
        if self._database is not None or self._lock is None:
            self._check()
            with self._lock:
                for cursor in list(self._busy_cursors):
                    cursor._finish()
                if self._autocommit is False and self.in_transaction:
                    self._run_script(b"ROLLBACK\0")
                self._database = None

    def __del__(self, warn: Callable = warnings.warn) -> None:
        if self._database is not None:
            warn(f"unclosed database in {self!r}", ResourceWarning, stacklevel=2, source=self)

    @property
    def in_transaction(self) -> bool:
        return self._check().is_in_transaction()

    @property
    def total_changes(self) -> int:
        return self._check().changes()[1]

    @property
    def isolation_level(self) -> str | None:
        self._check()
        return self._isolation_level

    @isolation_level.setter
    def isolation_level(self, level: str | None) -> None:
        self._isolation_level = _checked_level(level)
        if level is None:
            self._commit_implicitly()

    @property
    def autocommit(self) -> int:
        self._check()
        return self._autocommit

    @autocommit.setter
    def autocommit(self, mode: int) -> None:
        self._autocommit = _checked_mode(mode)
        if mode is self.in_transaction:
            self._run_script(b"COMMIT\0" if mode else b"BEGIN\0")

    def cursor(self, factory: Callable = Cursor) -> Cursor:
        """Return a new cursor."""
        self._check()
        cursor = factory(self)
        if not issubclass(type(cursor), Cursor):
            raise TypeError(f"factory must return a cursor, not {type(cursor).__name__}")
        if self.row_factory is not None:
            cursor.row_factory = self.row_factory
        return cursor

    def execute(self, sql: str, parameters: object = (), /) -> Cursor:
        """As Cursor.execute, on a new cursor."""
        return Connection.cursor(self).execute(sql, parameters)

    def executemany(self, sql: str, parameters: Iterable, /) -> Cursor:
        """As Cursor.executemany, on a new cursor."""
        return Connection.cursor(self).executemany(sql, parameters)

    def executescript(self, sql_script: str, /) -> Cursor:
        """As Cursor.executescript, on a new cursor."""
        return Connection.cursor(self).executescript(sql_script)

    def _register(
        self, kind: str, function: Callable | None, name: str = "", count: int = 0
    ) -> None:
        database, encoded = self._check(), str.encode(name)
        callback = None if function is None else Callback(function)
        with self._lock:
            database.register(kind, encoded, count, 0 if callback is None else id(callback))
        self._callbacks[kind, encoded.lower(), 0 if kind == "progress" else count] = callback

    def _register_function(self, kind: str, function: Callable, name: str, count: int) -> None:
        most = self.getlimit(CONSTANTS["SQLITE_LIMIT_FUNCTION_ARG"])
        if not -1 <= count <= most:
            raise ProgrammingError(f"the count of arguments must be from -1 to {most}, not {count}")
        self._register(kind, function, name, count)

    def create_function(
        self, name: str, narg: int, func: Callable, *, deterministic: bool = False
    ) -> None:
        """Let SQL call a function."""
        kind = "deterministic function" if deterministic else "function"
        self._register_function(kind, func, name, narg)

    def create_aggregate(self, name: str, n_arg: int, aggregate_class: type) -> None:
        """Let SQL sum groups up with a class that has `step` and `finalize`."""
        self._register_function("aggregate", aggregate_class, name, n_arg)

    def create_window_function(self, name: str, num_params: int, aggregate_class: type, /) -> None:
        """As create_aggregate, for a class that has `inverse` and `value` too."""
        self._register_function("window", aggregate_class, name, num_params)

    def create_collation(self, name: str, callback: Callable | None, /) -> None:
        """Let SQL order text by a function that returns a negative, zero or positive number."""
        self._check()
        if callback is not None and not callable(callback):
            raise TypeError("parameter must be callable")
        self._register("collation", callback and (lambda *it: max(-1, min(1, callback(*it)))), name)

    def set_authorizer(self, authorizer_callback: Callable | None) -> None:
        """Have a function allow or deny each thing that a statement would do."""

        def authorize(*details: object) -> object:
            verdict = authorizer_callback(*details)
            return verdict if isinstance(verdict, int) and abs(verdict) < 2**31 else None

        self._register("authorizer", authorizer_callback and authorize)

    def set_trace_callback(self, trace_callback: Callable | None) -> None:
        """Have a function called with the text of each statement that runs."""
        self._register("trace", trace_callback)

    def set_progress_handler(self, progress_handler: Callable | None, n: int) -> None:
        """Have a function called every `n` instructions. A true result ends the statement."""
        if progress_handler is None or n < 1:
            progress_handler, n = bool, _INSTRUCTIONS_PER_PAUSE
        self._register("progress", lambda: bool(progress_handler()), count=n)

    def interrupt(self) -> None:
        """From any thread, end the statements that are running."""
        (self._database or self._check()).interrupt()

    def setlimit(self, category: int, limit: int, /) -> int:
        """Set one of SQLite's limits, and return what it was."""
        database = self._check()
        with self._lock:
            if (old := database.limit(category, limit)) < 0:
                raise ProgrammingError("'category' is out of bounds")
        return old

    def getlimit(self, category: int, /) -> int:
        """Return one of SQLite's limits."""
        return self.setlimit(category, -1)

    def backup(
        self,
        target: Connection,
        *,
        pages: int = -1,
        progress: Callable | None = None,
        name: str = "main",
        sleep: float = 0.25,
    ) -> None:
        """Copy the database over another, in one step."""
        if not isinstance(target, Connection):
            raise TypeError("backup() argument 'target' must be sqlite3.Connection")
        if target is self:
            raise ValueError("target cannot be the same connection instance")
        if progress is not None and not callable(progress):
            raise TypeError("progress argument must be a callable")
        source, destination = self._check(), target._check()
        with self._lock, target._lock:
            total = source.copy_to(destination, name.encode())
        if progress is not None:
            progress(CONSTANTS["SQLITE_DONE"], 0, total)

    def iterdump(self, *, filter: str | None = None) -> Iterator[str]:
        """Yield the SQL that makes the database again."""
        from sqlite3.dump import _iterdump

        self._check()
        return _iterdump(self, filter=filter)

    def __reduce_ex__(self, protocol: int) -> None:
        raise TypeError("cannot pickle 'sqlite3.Connection' object")


for _name in "blobopen", "serialize", "deserialize", "getconfig", "setconfig":
    setattr(Connection, _name, _unsupported(_name))
for _name in _errors.__all__:
    setattr(Connection, _name, getattr(_errors, _name))


def _checked_level(level: str | None) -> str | None:
    if level is None:
        return None
    if not isinstance(level, str):
        raise TypeError("isolation_level must be str or None")
    if not level.isascii() or str.upper(level) not in ("", "DEFERRED", "IMMEDIATE", "EXCLUSIVE"):
        raise ValueError(
            "isolation_level string must be '', 'DEFERRED', 'IMMEDIATE', or 'EXCLUSIVE'"
        )
    return str.upper(level)


def _checked_mode(mode: int) -> int:
    if isinstance(mode, bool) or isinstance(mode, int) and mode == LEGACY_TRANSACTION_CONTROL:
        return mode
    raise ValueError("autocommit must be True, False, or sqlite3.LEGACY_TRANSACTION_CONTROL")
