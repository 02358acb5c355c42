"""Compare Taipan's bytecode with that of the CPython 3.14 that runs this script.

    python3.14 scripts/compare_bytecode.py [--taipan BINARY] [--strict] [FILE_OR_FOLDER ...]

With no path, it reads the library that Taipan embeds. It fails unless the code objects that differ
are just the known ones, and prints the first difference in each of the others.
"""

import argparse
import dis
import json
import marshal
import subprocess
import sys
import warnings
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from types import CodeType
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
FIELDS = ["co_qualname", "co_flags", "co_names", "co_varnames", "co_cellvars", "co_freevars"]
FIELDS += ["co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_firstlineno"]
STRICT_FIELDS = ["co_stacksize", "co_linetable"]
# By the end of the file's path and the name of the code. docs/compiler.md gives the causes.
KNOWN_DIFFERENCES = {
    # Whether an instruction that cannot raise is inside a `try`.
    ("_pyrepl/main.py", "<module>"),
    ("modulefinder.py", "load_package"),
    ("traceback.py", "_should_show_carets"),
    ("xml/etree/ElementTree.py", "add_qname"),
    # A backward jump stays inside its `try`.
    ("multiprocessing/connection.py", "_exhaustive_wait"),
    # The order of the constants, or which of them are folded.
    ("_pyrepl/utils.py", "<module>"),
    ("idlelib/macosx.py", "preferTabsPreferenceWarning"),
    # A jump that just fits in a byte.
    ("email/_header_value_parser.py", "_fold_as_ew"),
}


class Outcome(NamedTuple):
    file: str
    line: int
    name: str
    difference: str | None


def embedded_library() -> list[Path]:
    """The two folders that `vm/library/build.rs` reads."""
    command = ["cargo", "metadata", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    manifest = next(it["manifest_path"] for it in packages if it["name"] == "rustpython-pylib")
    return [Path(manifest).with_name("Lib"), ROOT / "vm/library/python"]


def compiled(path: Path) -> CodeType | str:
    """The file's code, or a description of its error."""
    try:
        return compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except SyntaxError as error:
        place = f"{error.lineno}:{error.offset}-{error.end_lineno}:{error.end_offset}"
        return f"{type(error).__name__} at {place}: {error.msg}"


def compile_with_taipan(taipan: Path, paths: list[Path]) -> list[CodeType | str]:
    """Has Taipan run this script, which then only compiles."""
    names = marshal.dumps([str(path) for path in paths])
    results: list[CodeType | str] = marshal.loads(
        subprocess.check_output([taipan, __file__], input=names)
    )
    return results


def nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def describe(constant: object) -> str:
    if isinstance(constant, frozenset):
        return repr(sorted(map(describe, constant)))
    return "<code>" if isinstance(constant, CodeType) else repr(constant)


def listing(code: CodeType, strict: bool) -> Iterator[str]:
    handlers = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    for op in dis.get_instructions(code):
        place = op.positions or dis.Positions()
        where = f"{place.lineno}:{place.col_offset}-{place.end_col_offset}"
        guard = next((" guarded" for it in handlers if it.start <= op.offset < it.end), "")
        arg = "" if op.opcode in dis.hasjrel else op.arg
        yield f"{where if strict else place.lineno} {op.opname} {arg}{guard}"


def first_difference(ours: CodeType, theirs: CodeType, strict: bool) -> str | None:
    fields = ["co_code", "co_exceptiontable", *FIELDS, *(STRICT_FIELDS if strict else [])]
    values = {name: (getattr(ours, name), getattr(theirs, name)) for name in fields}
    values["lines"] = list(ours.co_lines()), list(theirs.co_lines())
    values["constants"] = [*map(describe, ours.co_consts)], [*map(describe, theirs.co_consts)]
    name = next((name for name, (left, right) in values.items() if left != right), None)
    if name is None:
        return None
    for left, right in zip_longest(listing(ours, strict), listing(theirs, strict)):
        if left != right:
            return f"{left}, but CPython has {right}"
    return f"{name} is {values[name][0]!r:.300}, but CPython has {values[name][1]!r:.300}"


def compare(ours: CodeType, theirs: CodeType, strict: bool) -> Iterator[Outcome]:
    difference = first_difference(ours, theirs, strict)
    yield Outcome(theirs.co_filename, theirs.co_firstlineno, theirs.co_name, difference)
    for left, right in zip(nested(ours), nested(theirs), strict=False):
        yield from compare(left, right, strict)


def compare_file(path: Path, ours: CodeType | str, strict: bool) -> Iterator[Outcome]:
    theirs = compiled(path)
    if isinstance(ours, CodeType) and isinstance(theirs, CodeType):
        yield from compare(ours, theirs, strict)
        return
    found, expected = (it if isinstance(it, str) else "no error" for it in (ours, theirs))
    difference = None if found == expected else f"{found}, but CPython has {expected}"
    yield Outcome(str(path), 1, "<module>", difference)


def surprises(outcomes: list[Outcome]) -> Iterator[str]:
    """Code that differs and is not known to, and the other way round."""
    for file, line, name, difference in outcomes:
        is_known = any(name == it and file.endswith(f"Lib/{end}") for end, it in KNOWN_DIFFERENCES)
        if is_known != (difference is not None):
            yield f"{file}:{line} {name}: {difference or 'is equal, but is listed as different'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--taipan", type=Path, default=ROOT / "target/release/taipan")
    parser.add_argument("--strict", action="store_true", help="compare columns and stack sizes too")
    options = parser.parse_args()
    if sys.version_info[:2] != (3, 14):
        parser.error("run this script with CPython 3.14")
    if not options.taipan.is_file():
        parser.error(f"{options.taipan} does not exist; `cargo build --release` makes it")
    roots = [root.resolve() for root in options.paths or embedded_library()]
    paths = [path for root in roots for path in sorted(root.rglob("*.py")) or [root]]
    outcomes: list[Outcome] = []
    for path, ours in zip(paths, compile_with_taipan(options.taipan, paths), strict=True):
        outcomes += compare_file(path, ours, options.strict)
    equal = sum(it.difference is None for it in outcomes)
    print(f"{equal} of {len(outcomes)} code objects are equal ({equal / len(outcomes):.2%})")
    sys.exit("\n".join(surprises(outcomes)) or None)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.implementation.name == "taipan":
        names = marshal.loads(sys.stdin.buffer.read())
        sys.stdout.buffer.write(marshal.dumps([compiled(Path(name)) for name in names]))
    else:
        main()
