"""Reads marshalled programs, each with its time limit, and answers with what each printed."""

import builtins
import gc
import io
import itertools
import marshal
import resource
import signal
import sys
import warnings

MOST_BYTES = 4 << 30
BUILTINS = dict(vars(builtins))
NAMESPACE = vars(builtins)


def run(source: str) -> str:
    sys.stdout = output = io.StringIO()
    try:
        exec(compile(source, "<program>", "exec"), {"__name__": "program"})
    except BaseException as error:
        failure: BaseException | None = error
    else:
        failure = None
    sys.settrace(None)
    sys.setprofile(None)
    if sys.monitoring.get_tool(2):
        sys.monitoring.free_tool_id(2)
    NAMESPACE.update(BUILTINS)
    for name in NAMESPACE.keys() - BUILTINS.keys():
        del NAMESPACE[name]
    if failure is not None:
        print("raised", type(failure).__name__, failure)
    return output.getvalue()


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda event: print("unraisable", event.exc_type.__name__)
    results = sys.stdout.buffer
    # When cycles are freed is each implementation's own affair, so none is during a program.
    gc.disable()
    for index in itertools.count():
        source, cpu_seconds = marshal.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        results.write(marshal.dumps(run(source)))
        results.flush()
        if index % 50 == 49:
            gc.collect()


if __name__ == "__main__":
    main()
