"""Saves the globals that a rule can reach, and restores them in another VM. It runs only in a VM.

Data is pickled, functions are saved with their code, modules by name, and host functions are left
to the host's own pickler.
"""

# Importing `pickle` itself would take more of the call's time than the rest of the work.
import _pickle
import io
import marshal
import sys
from types import CellType, CodeType, FunctionType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

# The VM defines it before it runs this file.
HOST_FUNCTION: type = globals()["HostFunction"]
GLOBALS = vars(sys.modules["__main__"])
# Code that has one of these names may reach any global.
DYNAMIC = {"eval", "exec", "globals", "vars", "__globals__"}
FUNCTION_STATE = ("__defaults__", "__kwdefaults__", "__name__", "__qualname__", "__dict__")


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def make_function(code: bytes, closure: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(marshal.loads(code), GLOBALS, closure=closure)


def make_cell() -> CellType:
    return CellType()


def set_attributes(target: object, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def import_modules(name: str, submodules: list[str]) -> ModuleType:
    for each in [name, *submodules]:
        __import__(each)
    return sys.modules[name]


class Saver(_pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.host_functions: list[object] = []
        self.seen: set[str] = set()
        self.waiting: list[str] = []

    def reach(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.seen:
                self.seen.add(name)
                if name in GLOBALS and name not in ("__builtins__", "__loader__", "__spec__"):
                    self.waiting.append(name)
                elif name in DYNAMIC:
                    self.reach(GLOBALS)

    def persistent_id(self, value: object) -> int | None:
        if type(value) is not HOST_FUNCTION:
            return None
        self.host_functions.append(value)
        return len(self.host_functions) - 1

    def reducer_override(self, value: Any) -> Any:
        if type(value) is FunctionType and value.__globals__ is GLOBALS:
            self.reach(names_in(value.__code__))
            parts = marshal.dumps(value.__code__), value.__closure__
            state = {name: getattr(value, name) for name in FUNCTION_STATE}
            return make_function, parts, state, None, None, set_attributes
        if type(value) is CellType:
            state = {} if value == CellType() else {"cell_contents": value.cell_contents}
            return make_cell, (), state, None, None, set_attributes
        if type(value) is ModuleType and value.__name__ != "__main__":
            inside = [name for name in sys.modules if name.startswith(value.__name__ + ".")]
            return import_modules, (value.__name__, inside)
        if shape := getattr(value, "__taipan_shape__", None):
            stand_in = sys.modules["_taipan_copier"].stand_in
            return (stand_in, (shape,)) if isinstance(value, type) else NotImplemented
        if getattr(value, "__module__", None) == "__main__":
            raise TypeError("it holds a class or a wrapped function that the Vm has defined")
        return NotImplemented


def save(names: Iterable[str]) -> tuple[bytes, list[object]]:
    file = io.BytesIO()
    saver = Saver(file)
    saver.reach(names)
    while saver.waiting:
        name = saver.waiting.pop()
        try:
            saver.dump((name, GLOBALS[name]))
        except Exception as error:
            raise TypeError(f"the global '{name}' cannot be saved: {error}") from error
    decimal = sys.modules.get("decimal")
    saver.dump((None, decimal and decimal.getcontext()))
    return file.getvalue(), saver.host_functions


def restore(saved: tuple[bytes, list[object]]) -> None:
    contents, host_functions = saved

    class Loader(_pickle.Unpickler):
        def persistent_load(self, index: int) -> object:
            return host_functions[index]

    loader = Loader(io.BytesIO(contents))
    while (entry := loader.load())[0] is not None:
        GLOBALS[entry[0]] = entry[1]
    if entry[1] is not None:
        sys.modules["decimal"].setcontext(entry[1])
