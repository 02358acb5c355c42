"""sqlite3: values, transactions, callbacks and errors."""

import os
import sqlite3
import tempfile
import threading
from contextlib import closing


class Joined:
    def __init__(self) -> None:
        self.parts: list[str] = []

    def step(self, part: object) -> None:
        self.parts.append(str(part))

    def finalize(self) -> str:
        return "+".join(self.parts)


def attempt(connection: sqlite3.Connection, sql: str, parameters: object = ()) -> None:
    try:
        print(connection.execute(sql, parameters).fetchall())
    except (sqlite3.Error, OverflowError) as error:
        print(type(error).__name__, getattr(error, "sqlite_errorname", None))


with closing(sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES)) as db:
    sqlite3.register_adapter(complex, repr)
    sqlite3.register_converter("complex", lambda data: complex(data.decode()))
    db.executescript("create table t(k primary key, v); create table c(z complex); -- done")
    values = [None, -(2**63), 0.5, "é\0😀", "", b"\xff", b""]
    cursor = db.executemany("insert into t values(?, ?)", enumerate(values))
    print(cursor.rowcount, db.in_transaction, db.total_changes)
    db.commit()
    db.execute("insert into c values(:z)", {"z": 1 + 2j})
    attempt(db, "select z from c")
    db.rollback()
    attempt(db, "select z from c")
    attempt(db, "select v from t")

    db.create_function("invert", 1, lambda number: 1 / number)
    db.create_aggregate("joined", 1, Joined)
    db.create_collation("backwards", lambda left, right: (left < right) - (left > right))
    attempt(db, "select invert(4), joined(k) from t group by k % 2")
    attempt(db, "select joined(k) from t where 0")
    attempt(db, "select 'a' as x union select 'b' order by x collate backwards")
    for sql in "select invert(0)", "insert into t values(1, 1)", "selec", "select 1; select 2":
        attempt(db, sql)
    for parameters in (), [2**63], [[]]:
        attempt(db, "select ?", parameters)

    db.row_factory = sqlite3.Row
    row = db.execute("select k, v as Value from t where k = 2").fetchone()
    print(row["value"], dict(row), row[:1])
attempt(db, "select 1")

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "shared.db")
    with closing(sqlite3.connect(path, check_same_thread=False)) as first:
        first.execute("create table t(k)")
        first.execute("insert into t values(1)")
        with closing(sqlite3.connect(path, timeout=0)) as second:
            attempt(second, "insert into t values(2)")
        # Waiting for the lock must let the thread that holds it go on.
        committer = threading.Timer(0.02, first.commit)
        committer.start()
        with closing(sqlite3.connect(path, timeout=60)) as second:
            attempt(second, "insert into t values(2)")
            attempt(second, "select k from t")
        committer.join()
