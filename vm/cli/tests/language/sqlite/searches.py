"""instr and replace, which Taipan supplies where a limit may have to stop them."""
import contextlib, itertools, sqlite3, zlib

VALUES = None, "", "a", "ab", "b\xe9ab\xe9b", "\xe9", "aaa", b"", b"ab", b"\xc3\xa9b", 1, 121, 1.5, "a\0b", "\0"
with contextlib.closing(sqlite3.connect(":memory:")) as database:
    for sql, count in ("instr(?, ?)", 2), ("replace(?, ?, ?)", 3):
        query = f"select typeof(it), hex(it) from (select {sql} as it)"
        rows = [database.execute(query, it).fetchone() for it in itertools.product(VALUES, repeat=count)]
        print(sql, zlib.crc32(repr(rows).encode()))
