"""The current context follows threads and context variables, and its signals raise."""
import contextvars
import copy
import pickle
import threading
from decimal import *


def third():
    return Decimal(1) / 3


def third_to(digits):
    setcontext(Context(prec=digits))
    return third()


print(third())
other = contextvars.copy_context()
print(other.run(third_to, 3), third(), other.run(third), contextvars.Context().run(third))
with localcontext(prec=5, rounding=ROUND_UP) as context:
    thread = threading.Thread(target=lambda: print(third(), third_to(2)))
    thread.start()
    thread.join()
    print(third(), context is getcontext(), context)
print(third())

setcontext(BasicContext)
print(getcontext() is BasicContext, getcontext(), IEEEContext(64))
getcontext().traps[FloatOperation] = True
for source in "Decimal(0) / 0", "divmod(Decimal(1), 0)", "Decimal(1) < 1.5", "Decimal(9) ** 9**9":
    try:
        eval(source)
    except DecimalException as error:
        print(type(error).__name__, error)
print(Decimal(1) == 1.0, dict(getcontext().traps) == getcontext().traps)
print(pickle.loads(pickle.dumps(getcontext())), getcontext().traps, copy.copy(getcontext()))

for name, value in ("prec", 0), ("Emin", 1), ("rounding", "up"), ("traps", []), ("clamp", 1.0):
    try:
        setattr(getcontext(), name, value)
    except (TypeError, ValueError) as error:
        print(type(error).__name__, str(error).splitlines()[0])
