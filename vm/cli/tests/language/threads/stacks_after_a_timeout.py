"""faulthandler shows where every thread is, on request and after a timeout."""

import faulthandler
import os
import re
import threading

reader, writer = os.pipe()


def functions():
    text = os.read(reader, 1 << 16).decode()
    return re.findall(r"^(Timeout.*|Stack|Thread|Current)|in (stuck|ask)$", text, re.MULTILINE)


def stuck():
    has_started.release()
    may_end.acquire()


def ask(**options):
    faulthandler.dump_traceback(writer, **options)


has_started, may_end = threading.Lock(), threading.Lock()
has_started.acquire()
may_end.acquire()
thread = threading.Thread(target=stuck)
thread.start()
has_started.acquire()
ask(all_threads=False)
print(functions())
ask()
print(functions())
faulthandler.dump_traceback_later(0.01, file=writer)
text = b""
while b"in stuck" not in text:
    text += os.read(reader, 1 << 16)
print(text.splitlines()[0])
may_end.release()
thread.join()
