"""Compare Taipan's bytecode with that of the CPython 3.14 that runs this script.

    python3.14 scripts/compare_bytecode.py [--strict] [FILE_OR_FOLDER ...]

With no path, it reads the library that Taipan embeds. It prints the first difference in each code
object, and fails if under 98% are equal.
"""

import argparse
import dis
import io
import json
import marshal
import subprocess
import sys
import warnings
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from types import CodeType

ROOT = Path(__file__).resolve().parent.parent
FIELDS = ["co_qualname", "co_flags", "co_names", "co_varnames", "co_cellvars", "co_freevars"]
FIELDS += ["co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_firstlineno"]
STRICT_FIELDS = ["co_stacksize", "co_linetable"]


def embedded_library() -> list[Path]:
    """The two folders that `vm/library/build.rs` reads."""
    command = ["cargo", "metadata", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    manifest = next(it["manifest_path"] for it in packages if it["name"] == "rustpython-pylib")
    return [Path(manifest).with_name("Lib"), ROOT / "vm/library/python"]


def compile_with_taipan(paths: list[Path]) -> Iterator[bytes]:
    command = ["cargo", "run", "--quiet", "-p", "taipan-compiler", "--example", "marshal_files"]
    names = "".join(f"{path}\n" for path in paths).encode()
    done = subprocess.run(command, cwd=ROOT, input=names, stdout=subprocess.PIPE, check=True)
    stream = io.BytesIO(done.stdout)
    for _ in paths:
        yield stream.read(int.from_bytes(stream.read(4), "little"))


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


def compare(ours: CodeType, theirs: CodeType, strict: bool) -> Iterator[bool]:
    difference = first_difference(ours, theirs, strict)
    if difference:
        print(f"{theirs.co_filename}:{theirs.co_firstlineno} {theirs.co_name}: {difference}")
    yield difference is None
    for left, right in zip(nested(ours), nested(theirs), strict=False):
        yield from compare(left, right, strict)


def compare_file(path: Path, ours: bytes, strict: bool) -> Iterator[bool]:
    try:
        theirs = compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except SyntaxError as error:
        kind = type(error).__name__.removesuffix("Error")
        place = f"{error.lineno}:{error.offset}-{error.end_lineno}:{error.end_offset}"
        expected = f"!{kind} {place} {error.msg}"
    else:
        if not ours.startswith(b"!"):
            yield from compare(marshal.loads(ours), theirs, strict)
            return
        expected = "no error"
    found = ours.decode() if ours.startswith(b"!") else "no error"
    if found != expected:
        print(f"{path}: {found}, but CPython has {expected}")
    yield found == expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--strict", action="store_true", help="compare columns and stack sizes too")
    options = parser.parse_args()
    if sys.version_info[:2] != (3, 14):
        parser.error("run this script with CPython 3.14")
    warnings.simplefilter("ignore")
    roots = [root.resolve() for root in options.paths or embedded_library()]
    paths = [path for root in roots for path in sorted(root.rglob("*.py")) or [root]]
    results: list[bool] = []
    for path, ours in zip(paths, compile_with_taipan(paths), strict=True):
        if ours:  # A file in a rare encoding needs a running VM to decode it.
            results += compare_file(path, ours, options.strict)
    share = sum(results) / len(results)
    print(f"{sum(results)} of {len(results)} code objects are equal ({share:.2%})")
    sys.exit(share < 0.98)


if __name__ == "__main__":
    main()
