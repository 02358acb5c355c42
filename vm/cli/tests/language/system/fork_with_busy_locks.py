import _imp
import os
import threading
import time
import warnings

warnings.simplefilter("ignore", DeprecationWarning)
lock, started, steps = threading.Lock(), threading.Event(), []


def hold_import_lock():
    _imp.acquire_lock()
    started.set()
    time.sleep(0.05)
    steps.append("finished")
    _imp.release_lock()


def pass_through():
    with lock:
        pass


lock.acquire()
threading.Thread(target=pass_through).start()
threading.Thread(target=hold_import_lock).start()
started.wait()
if (child := os.fork()) == 0:
    # The parent's waiter does not exist here, and must not hold this one up.
    waiter = threading.Thread(target=pass_through)
    waiter.start()
    time.sleep(0.05)
    lock.release()
    waiter.join(10)
    print(steps, _imp.lock_held(), waiter.is_alive(), flush=True)
    os._exit(0)
lock.release()
print(os.waitpid(child, 0)[1], _imp.lock_held())
