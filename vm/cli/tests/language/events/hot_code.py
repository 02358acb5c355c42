"""Code that is hot while events are on, disabled and restarted must report just what cold code does."""

import sys
import zlib

monitoring = sys.monitoring
events = monitoring.events
TOOL = 3
NAMES = "PY_START PY_RESUME PY_RETURN PY_YIELD CALL LINE JUMP BRANCH_LEFT BRANCH_RIGHT RAISE"
log = []


def numbers(limit):
    for n in range(limit):
        sent = yield n
        if sent:
            return sent


def relay(limit):
    result = yield from numbers(limit)
    yield result


def classify(n):
    kind = "odd" if n % 2 else "even"
    if n == 700 or n < 0:
        kind += "!"
    elif n > 900 and n % 50 == 0:
        return None
    try:
        1 / (n - 800)
    except ZeroDivisionError:
        kind = f"{kind}{n:>5}"
    return kind


def work(turns, at=None, action=None):
    seen, source = 0, relay(turns)
    while seen < turns:
        n = next(source)
        if n == at:
            action()
        for part in classify(n) or ():
            if part == "!":
                break
        else:
            seen += 0
        seen += 1
    return seen, list(source)


SUBJECTS = {it.__code__ for it in (numbers, relay, classify, work)}


def listen(names, disabled):
    for name in NAMES.split():

        def callback(code, place, *details, name=name):
            if code in SUBJECTS:
                is_line = name == "LINE"
                log.append((name, code.co_name, place - code.co_firstlineno * is_line))
            if name in disabled:
                return monitoring.DISABLE

        monitoring.register_callback(TOOL, getattr(events, name), callback)
    return sum(getattr(events, name) for name in names)


def show(title):
    monitoring.set_events(TOOL, 0)
    for code in SUBJECTS:
        monitoring.set_local_events(TOOL, code, 0)
    monitoring.restart_events()
    print(title, len(log), zlib.crc32(repr(log).encode()), log[-2:])
    log.clear()


monitoring.use_tool_id(TOOL, "test")
local = NAMES.split()[:-1]
work(100)

for name in NAMES.split():
    monitoring.set_events(TOOL, listen([name], []))
    work(1000)
    show(f"always {name}")

for name in local:
    monitoring.set_events(TOOL, listen([name], local))
    work(1000)
    show(f"once {name}")

monitoring.set_events(TOOL, listen(local, ["LINE", "JUMP", "BRANCH_LEFT", "BRANCH_RIGHT"]))
work(1000)
show("some stay on")

monitoring.set_events(TOOL, listen(local, local))
work(1000, 600, monitoring.restart_events)
show("restarted in a loop")

wanted = listen(local, local)
work(1000, 600, lambda: monitoring.set_events(TOOL, wanted))
show("switched on in a loop")

monitoring.set_events(TOOL, listen(["LINE"], []))
work(1000, 600, lambda: monitoring.set_events(TOOL, 0))
show("switched off in a loop")

wanted = listen(local, ["LINE"])
work(1000, 600, lambda: monitoring.set_local_events(TOOL, numbers.__code__, wanted))
show("switched on for a generator that is delegated to")


def tracer(frame, event, argument):
    if frame.f_code in SUBJECTS:
        log.append((event, frame.f_code.co_name, frame.f_lineno - frame.f_code.co_firstlineno))
        # Only some calls of the same code are traced.
        return tracer if frame.f_locals.get("n", 0) % 100 == 0 else None


for install in (sys.settrace, sys.setprofile):
    work(1000, 300, lambda: install(tracer))
    install(None)
    show(install.__name__)
