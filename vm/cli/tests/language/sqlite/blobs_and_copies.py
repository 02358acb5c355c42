"""Blobs, serializing, switches and a backup in steps."""
import sqlite3

first, second = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
first.executescript("create table t(x); insert into t values (zeroblob(6)), (zeroblob(20000))")
with first.blobopen("t", "x", 1) as blob:
    blob.write(b"abc")
    blob[-1] = ord("z")
    blob[0:4:2] = b"AC"
    print(len(blob), blob.tell(), blob[:], blob[1::2], blob.read())
second.deserialize(first.serialize())
print(second.execute("select x from t").fetchone(), len(second.serialize()))
second.close()
third = sqlite3.connect(":memory:")
first.backup(third, pages=3, progress=print)
print(third.execute("select length(x) from t").fetchall())
print(third.getconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_FKEY), third.setconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_FKEY))
print(third.execute("pragma foreign_keys").fetchone())
first.close(), third.close()
