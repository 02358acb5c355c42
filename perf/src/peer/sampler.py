"""Samples a program's CPU time on the interpreter that runs this, for `taipan profile --against`.

Arguments: the file to write, the number of words in the interpreter's command, those words, and
then the program as a command line has it.
"""

from __future__ import annotations

import sys

# The program's own folder must not hide the modules below.
HOME = sys.path.pop(0) if sys.path[:1] == [""] else None

import collections  # noqa: E402
import contextlib  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import runpy  # noqa: E402
import signal  # noqa: E402
import time  # noqa: E402
from collections.abc import Iterator  # noqa: E402
from types import FrameType  # noqa: E402

INTERVAL = 0.001
LIBRARY = os.path.dirname(os.__file__) + os.sep
# The file name of the frame that CPython puts between `__init__` and its caller.
CONSTRUCTOR_SHIM = "__init__"

# The path and the name of each function, innermost first.
Stack = tuple[tuple[str, str], ...]
weights: dict[Stack, float] = collections.defaultdict(float)
# How often each thread had been made to give way, when it was last looked at.
displacements: dict[int, int] = {}


def common_path(path: str) -> str:
    if path.startswith("<frozen "):
        return "<library>/" + path[len("<frozen ") : -1].replace(".", "/") + ".py"
    if path.startswith(LIBRARY) and "site-packages" not in path:
        return "<library>/" + path[len(LIBRARY) :]
    return path


def can_watch_from_outside() -> bool:
    """CPython 3.14 can read another process's frames, if the system lets it."""
    try:
        from _remote_debugging import RemoteUnwinder

        is_running(os.getpid(), os.getpid())
        return bool(RemoteUnwinder(os.getpid()).get_stack_trace()[0].frame_info[0].funcname)
    except Exception:
        return False


def is_running(process: int, thread: int) -> bool:
    """On a busy machine, a thread that is ready to run may only be standing in line."""
    folder = f"/proc/{process}/task/{thread}"
    with open(f"{folder}/status", "rb") as status, open(f"{folder}/schedstat", "rb") as turns:
        facts = dict(line.partition(b":")[::2] for line in status)
        arrivals = int(turns.read().split()[2])
    yielded = int(facts[b"voluntary_ctxt_switches"])
    displaced = int(facts[b"nonvoluntary_ctxt_switches"])
    # It may be this process that has just displaced it.
    is_newly_displaced, displacements[thread] = displacements.get(thread) != displaced, displaced
    is_ready = facts[b"State"].split()[0] == b"R"
    return is_ready and (arrivals > yielded + displaced or is_newly_displaced)


@contextlib.contextmanager
def paused(process: int) -> Iterator[None]:
    """Short calls would end while their frames were being read, and so be missed."""
    try:
        os.kill(process, signal.SIGSTOP)
        os.waitid(os.P_PID, process, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        yield
    finally:
        os.kill(process, signal.SIGCONT)


def watch_from_outside(command: list[str]) -> tuple[int, float]:
    from _remote_debugging import RemoteUnwinder

    child, unwinder = os.posix_spawnp(command[0], command, os.environ), None
    # Until it is reaped, its CPU time can be read without that of its own children.
    while os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        time.sleep(INTERVAL)
        # A read fails if the process or a thread is starting or ending.
        with contextlib.suppress(Exception):
            threads = map(int, os.listdir(f"/proc/{child}/task"))
            running = {thread for thread in threads if is_running(child, thread)}
            if not running:
                continue
            with paused(child):
                unwinder = unwinder or RemoteUnwinder(child, all_threads=True)
                traces = unwinder.get_stack_trace()
            for trace in (it for it in traces if it.thread_id in running):
                frames = (it for it in trace.frame_info if it.filename != CONSTRUCTOR_SHIM)
                weights[tuple((it.filename, it.funcname) for it in frames)] += 1
    with open(f"/proc/{child}/stat", "rb") as status:
        user, system = status.read().rpartition(b")")[2].split()[11:13]
    seconds = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), seconds


def run(program: list[str]) -> None:
    is_path = program[0] not in ("-c", "-m")
    sys.argv = program if is_path else [program[0], *program[2:]]
    if HOME is not None:
        sys.path.insert(0, os.path.dirname(os.path.realpath(program[0])) if is_path else HOME)
    if is_path:
        runpy.run_path(os.path.abspath(program[0]), run_name="__main__")
    elif program[0] == "-m":
        runpy.run_module(program[1], run_name="__main__", alter_sys=True)
    else:
        sys.modules["__main__"] = main = type(sys)("__main__")
        exec(compile(program[1], "<string>", "exec"), vars(main))


def watch_from_inside(program: list[str]) -> tuple[int, float]:
    """A signal's handler runs only at a call or at the turn of a loop."""
    start = last = time.process_time()

    def take_sample(_: int, frame: FrameType | None) -> None:
        nonlocal last
        # At the start of a function, the time that has passed is its caller's.
        if frame and frame.f_lineno == frame.f_code.co_firstlineno and frame.f_lasti <= 2:
            frame = frame.f_back
        stack = []
        while frame and frame.f_globals is not globals():
            code, frame = frame.f_code, frame.f_back
            stack.append((code.co_filename, getattr(code, "co_qualname", code.co_name)))
        weights[tuple(stack)] += time.process_time() - last
        last = time.process_time()

    signal.signal(signal.SIGPROF, take_sample)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
    try:
        run(program)
        exit_code = 0
    except SystemExit as ending:
        exit_code = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    except Exception:
        exit_code = 1
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return exit_code, time.process_time() - start


def main() -> None:
    output, count, *command = sys.argv[1:]
    is_coarse, own_id = not can_watch_from_outside(), os.getpid()
    if is_coarse:
        exit_code, seconds = watch_from_inside(command[int(count) :])
    else:
        exit_code, seconds = watch_from_outside(command)
    # A child that the program forked ends here too.
    if os.getpid() != own_id:
        sys.exit(exit_code)
    scale = seconds / (sum(weights.values()) or 1)
    stacks = [
        ([(common_path(path), name) for path, name in stack], weight * scale)
        for stack, weight in weights.items()
    ]
    found = {"exit_code": exit_code, "seconds": seconds, "is_coarse": is_coarse, "stacks": stacks}
    with open(output, "w", encoding="utf-8", errors="replace") as file:
        json.dump(found, file, ensure_ascii=False)


main()
