"""A deterministic profiler with the interface of `profile`, whose timer is native."""

import _lsprof
import marshal
import os
import profile as _python_profile
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, Self

__all__ = ["Profile", "run", "runctx"]

Label = tuple[str, int, str]
Namespace = dict[str, Any]
Order = int | str | tuple[int | str, ...]


def label(code: CodeType | str) -> Label:
    """How `pstats` names a function. A native one sorts last."""
    if isinstance(code, str):
        return "~", 0, code
    return code.co_filename, code.co_firstlineno, code.co_name


class Profile(_lsprof.Profiler):
    """Profile(timer=None, timeunit=0.0, subcalls=True, builtins=True)

    A timer returns seconds, or ticks that each last `timeunit` seconds.
    """

    def snapshot_stats(self) -> None:
        """Set `stats` to what `pstats` reads."""
        entries = self.getstats()
        self.stats: dict[Label, Any] = {}
        for entry in entries:
            outermost = entry.callcount - entry.reccallcount
            row = outermost, entry.callcount, entry.inlinetime, entry.totaltime
            self.stats[label(entry.code)] = (*row, {})
        for entry in entries:
            for call in entry.calls or ():
                if callee := self.stats.get(label(call.code)):
                    outermost = call.callcount - call.reccallcount
                    new = call.callcount, outermost, call.inlinetime, call.totaltime
                    old = callee[-1].get(label(entry.code), (0, 0, 0, 0))
                    callee[-1][label(entry.code)] = tuple(map(sum, zip(old, new, strict=True)))

    def create_stats(self) -> None:
        self.disable()
        self.snapshot_stats()

    def print_stats(self, sort: Order = -1) -> None:
        import pstats

        keys: Any = sort if isinstance(sort, tuple) else (sort,)
        pstats.Stats(self).strip_dirs().sort_stats(*keys).print_stats()  # type: ignore[arg-type]

    def dump_stats(self, file: str) -> None:
        self.create_stats()
        with open(file, "wb") as output:
            marshal.dump(self.stats, output)

    def run(self, cmd: str | CodeType) -> Self:
        namespace = vars(sys.modules["__main__"])
        return self.runctx(cmd, namespace, namespace)

    def runctx(self, cmd: str | CodeType, globals: Namespace, locals: Namespace | None) -> Self:
        self.runcall(exec, cmd, globals, locals)
        return self

    def runcall(self, func: Callable[..., Any], /, *args: Any, **kw: Any) -> Any:
        # Not `with self`, whose `__exit__` would be counted.
        self.enable()
        try:
            return func(*args, **kw)
        finally:
            self.disable()

    def __enter__(self) -> Self:
        self.enable()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.disable()


_runner = _python_profile._Utils(Profile)  # type: ignore[attr-defined]


def run(statement: str, filename: str | None = None, sort: Order = -1) -> None:
    """Profile a statement in `__main__`, and print the result or save it to a file."""
    _runner.run(statement, filename, sort)


def runctx(
    statement: str | CodeType,
    globals: Namespace,
    locals: Namespace | None,
    filename: str | None = None,
    sort: Order = -1,
) -> None:
    """As `run`, with the given namespaces."""
    _runner.runctx(statement, globals, locals, filename, sort)


def _load_script(path: str) -> tuple[CodeType, Namespace]:
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec")
    sys.path.insert(0, os.path.dirname(path))
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=path, __cached__=None)
    return code, vars(module)


def main() -> None:
    import argparse
    import pstats
    import runpy

    orders = sorted(pstats.Stats.sort_arg_dict_default)
    parser = argparse.ArgumentParser("cProfile", description="Profile a script or a module.")

    def order(name: str) -> str:
        return name if name in orders else parser.error(f"option -s: invalid choice: {name!r}")

    parser.add_argument("-o", "--outfile", type=os.path.abspath, help="save the result there")
    parser.add_argument("-s", "--sort", type=order, default=2, help=f"one of: {', '.join(orders)}")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    sys.argv[:] = [options.program, *options.arguments]
    if options.is_module:
        code = compile("run_module(name, run_name='__main__')", "<string>", "exec")
        namespace = {"run_module": runpy.run_module, "name": options.program}
    else:
        code, namespace = _load_script(options.program)
    try:
        runctx(code, namespace, None, options.outfile, options.sort)
    except BrokenPipeError as error:
        # Flushing it at exit would fail again.
        sys.stdout = None
        sys.exit(error.errno)


if __name__ == "__main__":
    main()
