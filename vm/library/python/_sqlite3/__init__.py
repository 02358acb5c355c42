"""The DB-API half of `sqlite3`, on the SQLite that the system has."""

import _sqlite_engine

from . import _constants
from ._callbacks import enable_callback_tracebacks
from ._connection import LEGACY_TRANSACTION_CONTROL, Connection, connect
from ._cursor import Cursor
from ._errors import *  # noqa: F403
from ._row import Row
from ._values import *  # noqa: F403

sqlite_version = _sqlite_engine.version
threadsafety = 3
globals().update(_constants.CONSTANTS)


def complete_statement(statement: str) -> bool:
    """Return whether the text ends with a whole SQL statement."""
    return _sqlite_engine.is_complete(str.encode(statement))


for _class in Connection, Cursor, Row:
    _class.__module__ = "sqlite3"

__all__ = ["LEGACY_TRANSACTION_CONTROL", "connect", "enable_callback_tracebacks"]
__all__ += [name for name in dir() if not name.startswith("_") and name not in __all__]
