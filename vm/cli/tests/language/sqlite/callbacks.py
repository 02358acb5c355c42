"""What callbacks raise, and what becomes of them."""
import sqlite3

def attempt(sql):
    try:
        print(database.execute(sql).fetchall())
    except Exception as error:
        print(repr(error))

def fail(name):
    raise {"value": ValueError, "memory": MemoryError, "overflow": OverflowError}[name]

class Sum:
    def __init__(self): self.total = 0
    def step(self, number): self.total += number
    def inverse(self, number): self.total -= number
    def value(self): return self.total
    def finalize(self): return print("finalize") or self.total

database = sqlite3.connect(":memory:")
database.executescript("create table t(x); insert into t values (1), (2), (3), (4)")
database.create_function("fail", 1, fail)
database.create_function("nested", 1, lambda it: database.execute("select ? * 2", [it]).fetchone()[0])
database.create_window_function("total", 1, Sum)
database.create_collation("backwards", lambda left, right: (left < right) - (left > right))
for name in "value", "memory", "overflow":
    attempt(f"select fail('{name}')")
attempt("select nested(x) from t order by cast(x as text) collate backwards")
attempt("select total(x) over (rows 1 preceding) from t")
attempt("select total('text')")
print(database.execute("select total(x) over (rows 1 preceding) from t").fetchone())

old = database.execute("select * from t").description
database.execute("alter table t add column y")
print(len(old), len(database.execute("select * from t").description))
outer = database.execute("select x from t")
print([(row, len(database.execute("select x from t").fetchall())) for row in outer])
database.create_function("add_row", 0, lambda: database.execute("insert into t(x) values (5)").rowcount)
database.executescript("begin; select add_row(); commit")
attempt("select max(x) from t")
database.close()
