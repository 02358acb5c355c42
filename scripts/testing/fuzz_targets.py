"""What each fuzz target does with some bytes, and the valid inputs that it starts from."""

import _sre  # type: ignore[import-not-found]
import array
import ast
import builtins
import collections
import contextlib
import csv
import datetime
import fractions
import io
import json
import marshal
import pickle
import re
import struct
import sys
import tokenize
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

SOURCES = Path(__file__).parents[2] / "vm/cli/tests/language"
SAMPLES = Path(__file__).with_name("fuzz_samples.txt").read_text(encoding="utf-8")
# Damaged code and pickles reach only these.
HARMLESS_BUILTINS = """
    BaseException Exception KeyError TypeError ValueError __build_class__ abs bytearray bytes
    complex dict enumerate float frozenset int isinstance iter len list next object range set slice
    str sum super tuple type zip
"""
BUILTINS = {name: vars(builtins)[name] for name in HARMLESS_BUILTINS.split()}
HARMLESS_MODULES = ["array", "collections", "copyreg", "datetime", "fractions", "types"]
NUMBERS = [0, -7, 255, 2**64, 0.1, -1e300, 1e-7, float("nan"), 1.5 - 2j, True]
VALUES: list[Any] = [
    *NUMBERS,
    None,
    "text",
    "é😀\ud800",
    b"bytes",
    (1, (2,)),
    [[], 1],
    {"a": {1: 2}},
]


class Fault(Exception):
    """The VM has contradicted itself."""


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]
    unit: int = 1


def samples(section: str) -> list[bytes]:
    lines = SAMPLES.split(f"## {section}\n")[1].split("\n## ")[0]
    return [line.encode() for line in lines.splitlines() if line]


def text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


@contextlib.contextmanager
def refusal() -> Iterator[None]:
    """Goes on after any exception but those that tell of a fault in the VM."""
    try:
        yield
    except Exception as error:
        if is_fault(error):
            raise


def is_fault(error: BaseException) -> bool:
    return isinstance(error, Fault) or isinstance(error, SystemError) and "panic" in str(error)


def functions() -> list[types.CodeType]:
    source = SAMPLES.split("## bytecode\n")[1]
    constants = compile(source, "<fuzz>", "exec").co_consts
    return [constant for constant in constants if isinstance(constant, types.CodeType)]


FUNCTIONS = functions()


def execute(code: types.CodeType) -> None:
    """Calls it often enough to specialize, and drives it if it is a generator or a coroutine."""
    cells = tuple(types.CellType(1) for _ in code.co_freevars)
    function = types.FunctionType(code, {"__builtins__": BUILTINS, "__name__": "f"}, closure=cells)
    list(code.co_positions()), list(code.co_lines()), list(code.co_branches())
    for arguments in [(3, [1, 2])] * 3 + [(2.5, (3, 4)), ("a", {"k": 1})]:
        result = function(*arguments)
        if isinstance(result, types.GeneratorType | types.CoroutineType):
            with refusal():
                result.send(None), result.send(1), result.throw(KeyError())
            result.close()


def run_marshal(data: bytes) -> None:
    value = marshal.loads(data)
    marshal.dumps(value), repr(value)
    if isinstance(value, types.CodeType):
        execute(value)


def run_bytecode(data: bytes) -> None:
    """The first byte picks a function, and the second says how long its exception table is."""
    end = len(data) - data[1] * 2
    code = FUNCTIONS[data[0] % len(FUNCTIONS)]
    execute(code.replace(co_code=data[2:end], co_exceptiontable=data[end:].removesuffix(b"\xff")))


def bytecode_seeds() -> list[bytes]:
    tables = [it.co_exceptiontable + b"\xff" * (len(it.co_exceptiontable) % 2) for it in FUNCTIONS]
    return [
        bytes([index, len(table) // 2]) + code.co_code + table
        for index, (code, table) in enumerate(zip(FUNCTIONS, tables, strict=True))
    ]


def run_compiler(data: bytes) -> None:
    with refusal():
        list(tokenize.tokenize(io.BytesIO(data[:200]).readline))
    for mode in ("eval", "single"):
        with refusal():
            compile(data, "<fuzz>", mode)
    code = compile(data, "<fuzz>", "exec")
    if compile(ast.parse(data), "<fuzz>", "exec").co_code != code.co_code:
        raise Fault("the source and its tree compile differently")
    try:
        lower(code)
    except Exception as error:
        raise Fault("the verifier refuses what the compiler made") from error


def lower(code: types.CodeType) -> None:
    """Listening to code makes the VM verify it, as its first call would."""
    if not sys.monitoring.get_tool(2):
        sys.monitoring.use_tool_id(2, "fuzz")
    sys.monitoring.set_local_events(2, code, 0)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            lower(constant)


def statements() -> list[bytes]:
    sources = [path.read_bytes() for path in sorted(SOURCES.glob("*/*.py"))]
    parts = [part for source in sources for part in re.split(rb"\n\n+(?=\S)", source)]
    return [part for part in parts if len(part) < 400] + samples("compiler")


def run_format(data: bytes) -> None:
    spec = text(data)
    # A wide field is valid, and would only fill memory.
    if re.search(r"(?<!\d)\d{6,10}(?!\d)", spec):
        return
    for value in [*NUMBERS, "é😀"]:
        with refusal():
            format(value, spec)
        with refusal():
            spec % value
        with refusal():
            data % (3, value)
    spec.format(*VALUES, key=VALUES)


def search(pattern: re.Pattern[str]) -> None:
    for subject in ("", "aab abc\nAB 12", "é😀aſb"):
        with refusal():
            [(it.regs, it.groups(), it.lastgroup) for it in pattern.finditer(subject)]
            pattern.fullmatch(subject, 1), pattern.split(subject), pattern.sub(r"\g<0>", subject)


def run_regex_program(data: bytes) -> None:
    groups, *program = array.array("I", data)
    search(_sre.compile("", 0, program, groups % 8, {}, ()))


def regex_programs() -> list[bytes]:
    trees = [_parser.parse(text(pattern)) for pattern in samples("regex")]
    programs = [[tree.state.groups - 1, *_compiler._code(tree, 0)] for tree in trees]
    return [array.array("I", program).tobytes() for program in programs]


def run_json(data: bytes) -> None:
    value = json.loads(text(data), strict=len(data) % 2 == 0)
    json.dumps(value, indent=len(data) % 3 or None, ensure_ascii=False, sort_keys=True)


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "builtins":
            return BUILTINS[name]
        if module in HARMLESS_MODULES and "." not in name:
            return super().find_class(module, name)
        raise pickle.UnpicklingError("not a harmless name")


def run_pickle(data: bytes) -> None:
    pickle.dumps(Unpickler(io.BytesIO(data), buffers=[b"buffer"]).load())


def pickles() -> list[bytes]:
    cycle: list[object] = []
    cycle.append((cycle, cycle))
    moment = datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)
    objects = [
        *(cycle, {1, 2}, frozenset("a"), bytearray(3), range(3), iter([1]), array.array("d", [1])),
        *(collections.OrderedDict(a=1), collections.deque([1], 2), types.SimpleNamespace(a=1)),
        *(moment, moment.time(), moment.date(), fractions.Fraction(1, 3), KeyError(1), VALUES),
    ]
    return [
        pickle.dumps(value, protocol, fix_imports=False)
        for value in VALUES + objects
        for protocol in range(6)
    ]


def run_struct(data: bytes) -> None:
    layout = struct.Struct(data.partition(b"|")[0])
    if layout.size > 10_000:
        return
    buffer = bytearray(data * layout.size)[: layout.size]
    for offset in (1, -1, 2**63 - 1, -(2**63)):
        with refusal():
            layout.unpack_from(buffer, offset)
    fields = layout.unpack(buffer)
    layout.pack_into(buffer, 0, *fields)
    list(layout.iter_unpack(buffer))
    layout.pack(*(VALUES[byte % len(VALUES)] for byte in buffer[: len(fields)]))


def run_csv(data: bytes) -> None:
    """The first four characters give the dialect."""
    (delimiter, quote, escape, bits), rows = list(text(data)[:4]), text(data)[4:]
    dialect: dict[str, Any] = {
        "delimiter": delimiter,
        "quotechar": quote.strip() or None,
        "escapechar": escape.strip() or None,
        "quoting": ord(bits) % 6,
        "doublequote": ord(bits) & 8,
        "skipinitialspace": ord(bits) & 16,
        "strict": ord(bits) & 32,
    }
    read = list(csv.reader(rows.replace("|", "\r\n").splitlines(keepends=True), **dialect))
    csv.writer(io.StringIO(), **dialect).writerows([*read, VALUES])


TARGETS = {
    "marshal": Target(
        run_marshal, lambda: [*map(marshal.dumps, VALUES + FUNCTIONS)] + [marshal.dumps(VALUES, 1)]
    ),
    "bytecode": Target(run_bytecode, bytecode_seeds, unit=2),
    "compiler": Target(run_compiler, statements),
    "format": Target(run_format, lambda: samples("format")),
    "regex": Target(lambda data: search(re.compile(text(data))), lambda: samples("regex")),
    "regex_program": Target(run_regex_program, regex_programs, unit=4),
    "json": Target(run_json, lambda: samples("json")),
    "pickle": Target(run_pickle, pickles),
    "struct": Target(run_struct, lambda: samples("struct")),
    "csv": Target(run_csv, lambda: samples("csv")),
}
