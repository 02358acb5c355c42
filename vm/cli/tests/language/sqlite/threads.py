"""Threads run during a query or a wait for a lock, and can share a connection or a cache.

CPython deadlocks on the shared connection, so this output is not its own.
"""
import os, sqlite3, tempfile, threading

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"

def together(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]

database = sqlite3.connect(":memory:", check_same_thread=False)
is_over = threading.Event()

def interrupt():
    while not is_over.wait(0.01):
        database.interrupt()

def count_forever():
    try:
        database.execute(ENDLESS)
    except sqlite3.OperationalError as error:
        print(error)
    is_over.set()

together(count_forever, interrupt)

database.isolation_level = None
database.execute("create table t(x)")
database.create_function("pause", 1, lambda it: os.sched_yield() or it)

def add(name):
    for number in range(200):
        database.execute(f"insert into t values (pause(?)) -- {name}", [number])
        database.execute(f"select x from t -- {name} {number}").fetchone()

together(*[lambda name=name: add(name) for name in "abcd"])
print(database.execute("select count(*), sum(x) from t").fetchone())
database.close()

URI = "file:cache?mode=memory&cache=shared"
keeper = sqlite3.connect(URI, uri=True)
keeper.executescript("create table t(x); insert into t values (1), (2), (3)")
totals = []

def read_shared():
    own = sqlite3.connect(URI, uri=True)
    own.create_function("pause", 1, lambda it: threading.Event().wait(0.0001) or it)
    totals.append(sum(own.execute("select pause(x) from t").fetchone()[0] for _ in range(50)))
    own.close()

together(*[read_shared] * 4)
print(totals)
keeper.close()

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "a.db")

    def write():
        own = sqlite3.connect(path, timeout=60)
        own.executescript("pragma synchronous = off; create table if not exists t(x)")
        for number in range(25):
            with own:
                own.execute("insert into t values (?)", [number])
                os.sched_yield()
        own.close()

    together(*[write] * 4)
    reader = sqlite3.connect(path)
    print(reader.execute("select count(*) from t").fetchone())
    reader.close()
