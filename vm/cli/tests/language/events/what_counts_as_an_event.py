"""Endings that raise nothing, and special methods that are ordinary builtin functions."""

import sys


def listener(frame, event, argument):
    if event in ("exception", "c_call"):
        print(event, frame.f_code.co_name, getattr(argument, "__name__", ""))
    return listener


class Empty:
    def __iter__(self):
        return self

    def __next__(self):
        raise StopIteration


def relay(inner):
    yield from inner


spent = relay(())
list(spent)
for inner in ((), "a", spent, Empty()):
    print(type(inner).__name__)
    sys.settrace(listener)
    list(relay(inner))
    sys.settrace(None)

for container in ({0: 1}, [0], (0,), {0}, frozenset()):
    print(type(container).__name__)
    sys.setprofile(listener)
    container.__contains__(0)
    if isinstance(container, dict | list | tuple):
        container.__getitem__(0)
    sys.setprofile(None)
