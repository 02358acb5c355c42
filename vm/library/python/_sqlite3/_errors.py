"""The DB-API's exceptions, and which of them each of SQLite's results is."""

from ._constants import RESULT_NAMES


def _exception(name: str, base: type) -> type:
    return type(name, (base,), {"__module__": "sqlite3"})


Warning = _exception("Warning", Exception)
Error = _exception("Error", Exception)
InterfaceError = _exception("InterfaceError", Error)
DatabaseError = _exception("DatabaseError", Error)
DataError = _exception("DataError", DatabaseError)
IntegrityError = _exception("IntegrityError", DatabaseError)
InternalError = _exception("InternalError", DatabaseError)
NotSupportedError = _exception("NotSupportedError", DatabaseError)
OperationalError = _exception("OperationalError", DatabaseError)
ProgrammingError = _exception("ProgrammingError", DatabaseError)

__all__ = [name for name in dir() if name.endswith(("Error", "Warning"))]

_RESULTS_BY_CLASS = {
    MemoryError: "NOMEM",
    DataError: "TOOBIG",
    IntegrityError: "CONSTRAINT MISMATCH",
    InterfaceError: "MISUSE RANGE",
    InternalError: "INTERNAL NOTFOUND",
    OperationalError: """
        ERROR PERM ABORT BUSY LOCKED READONLY INTERRUPT IOERR FULL CANTOPEN PROTOCOL EMPTY SCHEMA
    """,
}


def fail(code: int, message: str) -> None:
    """Called by the engine."""
    primary = RESULT_NAMES.get(code & 0xFF, "").removeprefix("SQLITE_")
    classes = [it for it, results in _RESULTS_BY_CLASS.items() if primary in results.split()]
    error = [*classes, DatabaseError][0](message)
    error.sqlite_errorcode, error.sqlite_errorname = code, RESULT_NAMES.get(code, "unknown")
    try:
        raise error
    finally:
        del error
