"""Where CPython hangs, leaks or is undefined, so this output is not its own."""
import gc, signal, sqlite3, threading, warnings, weakref

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
warnings.simplefilter("ignore")

def attempt(work):
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.executescript("create table t(x); insert into t values ('a'), ('b'), ('c')")
    try:
        print(work.__name__, work(database))
    except (sqlite3.Error, TimeoutError) as error:
        print(work.__name__, repr(error))

@attempt
def close_in_function(database):
    database.create_function("f", 0, database.close)
    return database.execute("select f() from t").fetchall()

@attempt
def close_in_parameters(database):
    database.executemany("insert into t values (?)", ([it and database.close()] for it in range(3)))

@attempt
def close_in_backup(database):
    target = sqlite3.connect(":memory:")
    database.backup(target, pages=1, progress=lambda *_: (target.close(), database.close()))

@attempt
def use_target_of_backup(database):
    target = sqlite3.connect(":memory:")
    database.backup(target, pages=1, progress=lambda *_: target.execute("select 1"))

@attempt
def deserialize_under_cursor(database):
    cursor = database.execute("select x from t")
    database.deserialize(database.serialize())

@attempt
def signal_in_query(database):
    def ring(*_):
        raise TimeoutError("alarm")
    signal.signal(signal.SIGALRM, ring)
    database.execute("insert into t values ('d')")
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    try:
        database.execute(ENDLESS)
    except TimeoutError:
        return database.in_transaction, database.execute("select count(*) from t").fetchone()

@attempt
def cycle_through_function(_):
    class Owner:
        def __init__(self):
            self.database = sqlite3.connect(":memory:")
            self.database.create_function("f", 0, self.__repr__)
    owner = weakref.ref(Owner())
    gc.collect()
    return owner()

@attempt
def exit_during_query(database):
    started = threading.Event()
    database.set_trace_callback(lambda _: started.set())
    threading.Thread(target=database.execute, args=[ENDLESS], daemon=True).start()
    return started.wait()
