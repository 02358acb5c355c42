"""A callback for a jump finds the frame at that jump."""

import sys
from collections.abc import Iterator
from types import CodeType, FrameType

monitoring = sys.monitoring
events = monitoring.events


def walk(limit: int) -> None:
    for number in range(limit):
        if number:
            limit += 1
        else:
            limit -= 1


def show(code: CodeType, source: int, target: int) -> None:
    frame = sys._getframe(1)
    print(source, target, frame.f_lasti, frame.f_lineno - code.co_firstlineno)


monitoring.use_tool_id(2, "test")
for event in events.JUMP, events.BRANCH_LEFT, events.BRANCH_RIGHT:
    monitoring.register_callback(2, event, show)
monitoring.set_local_events(2, walk.__code__, events.JUMP | events.BRANCH_LEFT | events.BRANCH_RIGHT)
walk(2)


def delegate() -> Iterator[int]:
    yield from range(2)


def show_line(frame: FrameType, event: str, argument: object) -> object:
    print(event, frame.f_lineno - frame.f_code.co_firstlineno)
    return show_line


# Closing a generator starts the line of its `yield from` again.
next(generator := delegate())
sys.settrace(show_line)
generator.close()
sys.settrace(None)


def search() -> bool:
    return any(number for number in (1,))


# The branch that ends the search and the end of its loop are disabled apart.
monitoring.register_callback(2, events.BRANCH_RIGHT, lambda *it: print(it[1:]) or monitoring.DISABLE)
monitoring.set_local_events(2, search.__code__, events.BRANCH_RIGHT)
search()
