"""Has `traceback` print an error that has been copied out of another VM as plain data."""

import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# More members or repeats than this are not counted.
MOST = 200_000


class Stack(traceback.StackSummary):
    """Formats a frame once, however often recursion repeats it."""

    last: Any = None

    def format_frame_summary(self, frame: Any, **options: Any) -> str:
        if isinstance(frame.name, int):
            return f"  [{frame.name} earlier calls are left out]\n"
        if frame is not self.last:
            self.last, self.text = frame, super().format_frame_summary(frame, **options)
        return self.text


def stack_of(places: list[Any], omitted: int) -> Stack:
    stack = Stack([traceback.FrameSummary("", 0, omitted, line="")] if omitted else [])
    for filename, function, (line, end_line, column, end_column), text, count in places:
        frame = traceback.FrameSummary(
            filename, line, function, line=text, end_lineno=end_line, lookup_line=False
        )
        frame.colno, frame.end_colno = column, end_column
        stack += [frame] * min(count, MOST)
    return stack


def rebuild(parts: Any) -> Any:
    name, message, stack, notes, syntax, earlier, group = parts
    error = Exception(message)
    if syntax:
        error = SyntaxError(message, syntax[0])
        error._metadata = syntax[1] and (0, 0, syntax[1])
    report: Any = traceback.TracebackException(type(error), error, None)
    report.exc_type_qualname, report.stack, report.__notes__ = name, stack_of(*stack), notes
    if earlier:
        setattr(report, "__cause__" if earlier[1] else "__context__", rebuild(earlier[0]))
    if group:
        left_out = rebuild(("...", "", ([], 0), [], None, None, None))
        report.exceptions = [*map(rebuild, group[0]), *[left_out] * min(group[1], MOST)]
    return report


def render(parts: Any) -> str:
    return "".join(rebuild(parts).format())
