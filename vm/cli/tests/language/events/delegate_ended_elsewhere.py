"""What listeners hear when `yield from` finds that something else has finished its generator."""

import sys


def inner():
    yield


def relay(delegate):
    yield from delegate
    yield


def tracer(frame, event, argument):
    print(event, end=" ")
    return tracer


def listen(tool):
    events = sys.monitoring.events
    for name in ("RAISE", "STOP_ITERATION"):
        sys.monitoring.register_callback(2, getattr(events, name), lambda *_, n=name: print(n, end=" "))
    sys.monitoring.set_events(2, events.RAISE | events.STOP_ITERATION if tool else 0)


sys.monitoring.use_tool_id(2, "listener")
for switch in (sys.settrace, listen):
    for value in (None, 1):
        source = relay(delegate := inner())
        next(source), list(delegate)
        switch(tracer)
        source.send(value)
        switch(None)
        print()
