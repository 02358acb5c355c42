"""Call every native function and method with wrong arguments, and list those that do not raise.

Run it with the VM under test: `taipan scripts/sweep.py [--share N] [PREFIX ...]`. A fault is a
panic, a signal, or a call that Ctrl-C could not stop. Each module or class is swept in a child
process, inside a temporary folder, with no descriptors but its own and a cap on its memory.
"""

# ruff: noqa: SIM905
import argparse
import contextlib
import importlib
import mmap
import os
import random
import resource
import signal
import sys
import tempfile
import time
import types
import warnings
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from sweep_values import ARGUMENTS, RECEIVERS, SCOPE

ADDRESS_SPACE = 1536 << 20
LARGEST_FILE = 1 << 20
INTERRUPT_AFTER_SECONDS = 0.03
HUNG_AFTER_SECONDS = 30
MOST_ARGUMENTS = 6
# How often the calls of one function may be interrupted before the rest are passed over.
MOST_INTERRUPTIONS = 4

# These act on other processes, on the network or on the machine.
SKIPPED_MODULES = """
    _ctypes _multiprocessing _posixshmem _posixsubprocess _signal _socket ctypes faulthandler fcntl
    readline resource syslog termios
""".split()
POSIX_FUNCTIONS = """
    WCOREDUMP WEXITSTATUS WIFEXITED WSTOPSIG WTERMSIG _path_normpath _path_splitroot_ex access close
    confstr copy_file_range cpu_count device_encoding dup fpathconf fspath fstat fstatvfs ftruncate
    get_blocking get_inheritable get_terminal_size getcwd getrandom isatty link listdir lseek lstat
    major makedev minor mkdir open pathconf pipe pread preadv putenv pwrite pwritev read readinto
    readlink readv remove rename replace rmdir scandir sendfile stat statvfs strerror symlink
    sysconf truncate unsetenv urandom utime waitstatus_to_exitcode write writev
""".split()
# These would turn on the sweep itself, or on the machine's clock.
SKIPPED_FUNCTIONS = """
    _clear_internal_caches _setprofileallthreads _settraceallthreads addaudithook breakpoint
    breakpointhook clock_settime clock_settime_ns enable interrupt_main register_callback set_events
    setprofile setrecursionlimit settrace start_joinable_thread start_new start_new_thread
""".split()
NATIVE = (
    types.BuiltinFunctionType,
    types.ClassMethodDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
ATTRIBUTES = (types.GetSetDescriptorType, types.MemberDescriptorType)

Sources = tuple[str, ...]


class Interrupted(BaseException):
    """A call has taken long, and has answered a signal."""


class Caller:
    """Makes calls in a child, and leaves word of each where the parent can read it."""

    def __init__(self, board: mmap.mmap, effort: int) -> None:
        self.board, self.effort = board, effort
        self.makers: dict[str, Callable[[], object]] = {}
        self.target, self.interruptions, self.is_calling = "", 0, False
        signal.signal(signal.SIGALRM, self.interrupt)

    def interrupt(self, *_: object) -> None:
        if self.is_calling:
            self.is_calling = False
            self.interruptions += 1
            raise Interrupted

    def make(self, source: str) -> object:
        if source not in self.makers:
            self.makers[source] = eval(f"lambda: {source}", SCOPE)
        return self.makers[source]()

    def call(self, function: Callable[..., object], sources: Sources) -> str:
        """Returns the message of a TypeError, or else an empty string."""
        if self.interruptions >= MOST_INTERRUPTIONS:
            return "interrupted"
        self.board[:] = f"{self.target}({', '.join(sources)})".encode().ljust(len(self.board))
        try:
            arguments = [self.make(source) for source in sources]
            signal.setitimer(signal.ITIMER_REAL, INTERRUPT_AFTER_SECONDS)
            self.is_calling = True
            result = function(*arguments)
            # What is lazy does its work here.
            if hasattr(result, "__next__"):
                next(result), next(result)
            self.is_calling = False
        except BaseException as error:
            self.is_calling = False
            is_plain = type(error) is TypeError and error.args and type(error.args[0]) is str
            return error.args[0] if is_plain else ""
        return ""

    def explore(self, function: Callable[..., object], first: Sources) -> list[Sources]:
        """Finds arguments of the right types, varies each in turn, and returns those found."""
        chance, found = random.Random(self.target), []
        for count in range(MOST_ARGUMENTS + 1):
            sources = [chance.choice(ARGUMENTS) for _ in range(count)]
            complaints = {self.call(function, (*first, *sources))}
            # A change that gets another complaint has probably got past one more parameter.
            for place in [*range(count)] * self.effort:
                best = sources[place]
                for sources[place] in chance.sample(ARGUMENTS, len(ARGUMENTS)):
                    complaint = self.call(function, (*first, *sources))
                    if complaint.count("argument") and ("takes" in complaint or "got" in complaint):
                        break
                    if not complaint or "" not in complaints and is_later(complaint, complaints):
                        best = sources[place]
                    complaints.add(complaint)
                sources[place] = best
            if "" in complaints:
                found.append(tuple(sources))
        return found


def is_later(complaint: str, earlier: set[str]) -> bool:
    """Whether a complaint differs from the earlier ones by more than the name of a type."""
    words = set(complaint.split())
    return all(len(words - set(other.split())) > 1 for other in earlier)


def native_modules() -> Iterator[types.ModuleType]:
    for name in sorted(set(sys.builtin_module_names) - set(SKIPPED_MODULES)):
        yield importlib.import_module(name)


def native_classes(root: type, seen: set[type]) -> Iterator[type]:
    is_native = any(getattr(it, "__objclass__", None) is root for it in vars(root).values())
    if is_native and any(isinstance(it, NATIVE) for it in vars(root).values()):
        yield root
    subclasses: list[type] = type.__subclasses__(root)
    for below in subclasses:
        if below not in seen and below.__module__ not in SKIPPED_MODULES:
            seen.add(below)
            yield from native_classes(below, seen)


def members(owner: Any) -> list[str]:
    names = POSIX_FUNCTIONS if owner.__name__ == "posix" else vars(owner)
    found = [it for it in names if isinstance(vars(owner).get(it), NATIVE + ATTRIBUTES)]
    return sorted(set(found) - set(SKIPPED_FUNCTIONS))


def receivers(caller: Caller, owner: type) -> list[str]:
    """Sources of instances: usual ones, ones that no constructor has finished, and a subclass's."""
    SCOPE["Class"] = owner
    with contextlib.suppress(Exception):
        SCOPE["Sub"] = type("Sub", (owner,), {})
    made = [", ".join(sources) for sources in caller.explore(owner, ())]
    unfinished = ["Class.__new__(Class)", "Sub.__new__(Sub)", "object.__new__(Class)"]
    constructed = [f"{name}({it})" for name in ("Class", "Sub") for it in made[-2:]]
    found = []
    for group, most in (RECEIVERS + ARGUMENTS, 3), (unfinished, 2), (constructed, 2):
        suitable = []
        for source in group:
            with contextlib.suppress(Exception):
                suitable += [source] * isinstance(caller.make(source), owner)
        found += suitable[:most]
    return found


def sweep(caller: Caller, owner: Any, label: str, names: list[str]) -> None:
    caller.target = label
    instances = receivers(caller, owner) if isinstance(owner, type) else []
    for name in names:
        caller.target, caller.interruptions = f"{label}.{name}", 0
        member = vars(owner)[name]
        if isinstance(member, ATTRIBUTES):
            for instance in instances:
                caller.call(member.__get__, (instance,))
                caller.call(member.__delete__, (instance,))
                for source in ARGUMENTS:
                    caller.call(changer(member), (instance, source))
        elif isinstance(member, (types.MethodDescriptorType, types.WrapperDescriptorType)):
            for source in ARGUMENTS:
                caller.call(member, (source,))
            for instance in instances:
                caller.explore(member, (instance,))
        elif name == "__new__":
            caller.explore(member, ("Sub",))
        else:
            caller.explore(getattr(owner, name), ())


def changer(attribute: Any) -> Callable[[object, object], object]:
    return lambda instance, value: (attribute.__set__(instance, value), repr(instance))


def isolate(folder: str) -> None:
    os.chdir(folder)
    errors = os.open("errors", os.O_RDWR | os.O_CREAT | os.O_APPEND)
    for stream in range(3):
        os.dup2(errors, stream)
    os.closerange(3, 256)
    os.mkdir("work")
    os.chdir("work")
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def wait(child: int, board: mmap.mmap) -> str:
    """How the child failed, or an empty string."""
    call, since = board[:], time.monotonic()
    while (ended := os.waitpid(child, os.WNOHANG))[0] == 0:
        time.sleep(0.01)
        if board[:] != call:
            call, since = board[:], time.monotonic()
        elif time.monotonic() - since > HUNG_AFTER_SECONDS:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return "hangs"
    return f"ends with {os.waitstatus_to_exitcode(ended[1])}" if ended[1] else ""


def faults(owner: Any, label: str, names: list[str], effort: int) -> Iterator[str]:
    board = mmap.mmap(-1, 1024)
    while names:
        with tempfile.TemporaryDirectory() as folder:
            if (child := os.fork()) == 0:
                try:
                    isolate(folder)
                    sweep(Caller(board, effort), owner, label, names)
                    os._exit(0)
                except BaseException as error:
                    os.write(2, f"panicked at the sweep's own {error!r}".encode())
                finally:
                    os._exit(1)
            if not (failure := wait(child, board)):
                return
            with open(os.path.join(folder, "errors"), errors="replace") as errors:
                _, _, panic = errors.read().partition("panicked at ")
        call = board[:].decode().strip("\0 ") or label
        yield f"{call} {failure} {' '.join(panic.splitlines()[:2])[:200]}"
        name = call.partition("(")[0].removeprefix(f"{label}.")
        names = names[names.index(name) + 1 :] if name in names else []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="only these modules and classes")
    parser.add_argument("--share", type=int, default=1, help="only one function in so many")
    parser.add_argument("--effort", type=int, default=1, help="rounds of varying the arguments")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    owners: list[tuple[str, Any]] = [(module.__name__, module) for module in native_modules()]
    # A class is made when it is first used.
    for source in RECEIVERS + ARGUMENTS:
        eval(source, SCOPE)
    owners += [(f"{it.__module__}.{it.__name__}", it) for it in native_classes(object, set())]
    swept = found = 0
    for label, owner in owners:
        if label.startswith(tuple(options.prefixes) or ""):
            names = [
                name
                for name in members(owner)
                if zlib.crc32(f"{label}.{name}".encode()) % options.share == 0
            ]
            swept += len(names)
            for fault in faults(owner, label, names, options.effort):
                found += 1
                print(fault, flush=True)
    print(f"{swept} functions, {found} faults")
    return 1 if found or not swept else 0


if __name__ == "__main__":
    sys.exit(main())
