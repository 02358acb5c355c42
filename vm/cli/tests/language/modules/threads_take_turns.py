import contextvars
import queue
import sys
import threading

stop = False


def spin():
    while not stop:
        pass


spinner = threading.Thread(target=spin)
spinner.start()
stop = True
spinner.join()

total, lock = 0, threading.RLock()
local, variable = threading.local(), contextvars.ContextVar("variable", default="unset")
local.name = "main"
variable.set("main")
results = queue.Queue()


def depth(n):
    return depth(n - 1) + 1 if n else 0


def work(name):
    global total
    seen = hasattr(local, "name"), variable.get()
    local.name = name
    try:
        raise ValueError(name)
    except ValueError:
        for _ in range(300):
            with lock, lock:
                total += depth(200)
        results.put((local.name, str(sys.exception()), seen))


sys.setswitchinterval(0.0002)
workers = [threading.Thread(target=work, args=(name,)) for name in "abc"]
for worker in workers:
    worker.start()
print(sorted(results.get() for _ in workers), total, local.name, sys.exception())

held = threading.Lock()
held.acquire()
print(held.acquire(timeout=0.01), threading.Event().wait(0.01))

context = contextvars.copy_context()
context.run(variable.set, "copy")
with variable.set("for now"):
    print(variable.get(), context[variable])
print(variable.get())
