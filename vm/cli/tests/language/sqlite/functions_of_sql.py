"""Math, JSON, full-text search, R-trees, and SQLite's own defaults."""
import contextlib, sqlite3

with contextlib.closing(sqlite3.connect(":memory:")) as database:
    def show(sql, *values):
        print(ascii(database.execute(sql, values).fetchall()))

    for name in "acos acosh asin asinh atan atanh ceil ceiling cos degrees exp floor ln log log10 log2 radians sin sqrt tanh trunc".split():
        results = [database.execute(f"select {name}(?)", [it]).fetchone()[0] for it in (-2.5, 0, 0.5, 8, "2", "x", None, b"1")]
        print(name, *[f"{it:.12g}." if isinstance(it, float) else it for it in results])
    show("select log(2, 8), log(1, 8), log(0.5, 8), log(2, -1), mod(-7, 2), mod(1, 0), pow(2, 10), power('x', 1), atan2(0, 1), pi()")
    show("select json_extract('{\"a\": [1, 2]}', '$.a[1]')")
    database.executescript("""
        create virtual table words using fts5(text); insert into words values ('one two'), ('three');
        create virtual table old using fts4(text);
        create virtual table boxes using rtree(id, low, high); insert into boxes values (1, 0, 5), (2, 7, 9);
    """)
    show("select text from words where words match 'two'")
    show("select id from boxes where low < 6")
    show("pragma foreign_keys")
