"""Writes out the Python stack on request or on a signal, and reports crashes and timeouts.

Only the running thread's frames can be read. So after a crash only the signal is named, and after a
timeout only the time.
"""

import _signal
import _thread
import os
import sys

_MOST_FRAMES = 100
_FATAL_SIGNALS = (_signal.SIGSEGV, _signal.SIGBUS, _signal.SIGILL, _signal.SIGFPE, _signal.SIGABRT)

# Files are kept so that their descriptors stay open.
_crash_file = None
_watchdog_cancellation = None
_earlier_handlers = {}


def _resolve(file):
    """Returns the file, which by default is sys.stderr, and its descriptor."""
    if file is None:
        file = sys.stderr
        if file is None:
            raise RuntimeError("sys.stderr is None")
    if isinstance(file, int):
        if file < 0:
            raise ValueError("file is not a valid file descriptor")
        return file, file
    descriptor = file.fileno()
    file.flush()
    return file, descriptor


def _stack_lines(frame):
    for _ in range(_MOST_FRAMES):
        if frame is None:
            return
        code = frame.f_code
        yield f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}'
        frame = frame.f_back
    if frame is not None:
        yield "  ..."


def _write_stack(descriptor, frame, all_threads, heading=""):
    lines = []
    if frame is not None:
        title = f"Current thread {_thread.get_ident():#018x}" if all_threads else "Stack"
        lines += [f"{title} (most recent call first):", *_stack_lines(frame)]
    if all_threads and _thread._count():
        lines.append("<the stacks of other threads cannot be shown>")
    data = (heading + "\n".join([*lines, ""])).encode("ascii", "backslashreplace")
    while data:
        data = data[os.write(descriptor, data) :]


def dump_traceback(file=None, all_threads=True):
    """Write the stack of this thread."""
    _write_stack(_resolve(file)[1], sys._getframe(1), all_threads)


def enable(file=None, all_threads=True, c_stack=True):
    """Have a crash name its signal on the file."""
    global _crash_file
    file, descriptor = _resolve(file)
    _signal._report_crashes(descriptor)
    _crash_file = file


def disable():
    """Undo enable(), and say whether it was in force."""
    global _crash_file
    was_enabled, _crash_file = is_enabled(), None
    if was_enabled:
        _signal._report_crashes(None)
    return was_enabled


def is_enabled():
    """Say whether enable() is in force."""
    return _crash_file is not None


def _watch(cancellation, timeout, repeat, destination, exit):
    minutes, seconds = divmod(int(timeout), 60)
    fraction = f"{timeout % 1:.6f}"[1:] if timeout % 1 else ""
    heading = f"Timeout ({minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction})!\n"
    while not cancellation.acquire(timeout=timeout):
        _write_stack(destination[1], None, True, heading)
        if exit:
            os._exit(1)
        if not repeat:
            return


def dump_traceback_later(timeout, repeat=False, file=None, exit=False):
    """Report a timeout after so many seconds, unless cancelled."""
    global _watchdog_cancellation
    if timeout <= 0:
        raise ValueError("timeout must be greater than 0")
    destination = _resolve(file)
    cancel_dump_traceback_later()
    _watchdog_cancellation = _thread.allocate_lock()
    _watchdog_cancellation.acquire()
    _thread.start_new_thread(_watch, (_watchdog_cancellation, timeout, repeat, destination, exit))


def cancel_dump_traceback_later():
    """Undo dump_traceback_later()."""
    global _watchdog_cancellation
    if _watchdog_cancellation is not None:
        _watchdog_cancellation.release()
        _watchdog_cancellation = None


def register(signum, file=None, all_threads=True, chain=False):
    """Write the stack whenever the signal arrives. With `chain`, then call its earlier handler."""
    if signum in _FATAL_SIGNALS:
        raise RuntimeError(f"signal {signum} cannot be registered, use enable() instead")
    destination = _resolve(file)

    def handle(number, frame):
        _write_stack(destination[1], frame, all_threads)
        if not chain:
            return
        earlier = _earlier_handlers[number]
        if callable(earlier):
            earlier(number, frame)
        else:
            _signal.signal(number, earlier)
            _signal.raise_signal(number)
            _signal.signal(number, handle)

    earlier = _signal.signal(signum, handle)
    _earlier_handlers.setdefault(signum, _signal.SIG_DFL if earlier is None else earlier)


def unregister(signum):
    """Undo register(), and say whether it was in force."""
    if signum not in _earlier_handlers:
        return False
    _signal.signal(signum, _earlier_handlers.pop(signum))
    return True
