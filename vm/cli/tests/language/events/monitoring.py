import sys

monitoring, events = sys.monitoring, sys.monitoring.events
NAMES = {bit: name for name, bit in vars(events).items() if bit and name != "BRANCH"}


def brief(value):
    return "MISSING" if value is monitoring.MISSING else getattr(value, "__name__", repr(value))


def follow(function, wanted, answer=None):
    seen = []

    def listener(name):
        def callback(code, place, *details):
            if code is not follow.__code__:
                seen.append(" ".join([name, code.co_name, str(place), *map(brief, details)]))
                return answer

        return callback

    monitoring.use_tool_id(3, "follow")
    for bit, name in NAMES.items():
        monitoring.register_callback(3, bit, listener(name))
    monitoring.set_events(3, wanted)
    try:
        function()
    except ValueError as error:
        seen.append(repr(error))
    monitoring.free_tool_id(3)
    print(function.__name__, *seen, sep="\n  ")


def branches():
    for number in (0, 1):
        if number:
            continue
    while number is not None:
        number = None


def inner():
    try:
        yield 1
    except KeyError:
        yield 2
    return 3


def outer():
    yield from inner()


def generators():
    generator = outer()
    next(generator)
    generator.throw(KeyError("k"))
    next(generator, None)


def failing():
    try:
        int("x")
    finally:
        [].append(max(1, 2))


FLOW = events.LINE | events.JUMP | events.BRANCH_LEFT | events.BRANCH_RIGHT
FRAMES = events.PY_START | events.PY_RESUME | events.PY_RETURN | events.PY_YIELD | events.PY_THROW
ERRORS = events.RAISE | events.RERAISE | events.EXCEPTION_HANDLED | events.PY_UNWIND
follow(branches, FLOW)
follow(branches, FLOW, monitoring.DISABLE)
follow(branches, events.INSTRUCTION)
follow(generators, FRAMES | ERRORS | events.STOP_ITERATION)
follow(failing, ERRORS | events.CALL)
follow(failing, events.RAISE, monitoring.DISABLE)


def hot():
    for number in range(5000):
        if number == 4997:
            monitoring.set_local_events(3, hot.__code__, events.LINE)


lines = []
monitoring.use_tool_id(3, "lines")
monitoring.register_callback(3, events.LINE, lambda code, line: lines.append(line))
hot()
print(lines, monitoring.get_local_events(3, hot.__code__))
monitoring.register_callback(3, events.LINE, lambda *_: lines.append(0) or monitoring.DISABLE)
for restarts in (False, False, True):
    lines.clear()
    if restarts:
        monitoring.restart_events()
    hot()
    print(len(lines))

for arguments in [(6, 0), (4, 1), (3, events.C_RETURN), (3, 1 << 20)]:
    try:
        monitoring.set_events(*arguments)
    except ValueError as error:
        print(error)
