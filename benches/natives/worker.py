"""Times rows under the interpreter that runs it. `run.py` writes them to standard input.

A row is one line of statements, of which the last is an expression that gives its result. It sees
the names of the set-up as local variables, and leaves their objects as it found them.
"""

import ast
import json
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

SHORTEST_SAMPLE = 0.0005
SAMPLES = 4
TEMPLATE = """def _repeat(_count, {parameters}):
    for _ in range(_count):
        {statements}
    return _result
"""


def looped(row: str, scope: dict[str, Any]) -> Callable[[int], object]:
    tree = ast.parse(row)
    *preparation, last = map(ast.unparse, tree.body)
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & scope.keys()
    parameters = ", ".join(f"{name}={name}" for name in names)
    statements = "; ".join([*preparation, f"_result = {last}"])
    exec(TEMPLATE.format(parameters=parameters, statements=statements), scope)
    repeat: Callable[[int], object] = scope.pop("_repeat")
    return repeat


def summary(result: object) -> str:
    text = ascii(result)
    return text if len(text) < 80 else f"{text[:60]}... (CRC {zlib.crc32(text.encode()):08x})"


def seconds(repeat: Callable[[int], object]) -> float:
    def sample(count: int) -> float:
        start = time.thread_time()
        repeat(count)
        return time.thread_time() - start

    count = 1
    while sample(count) < SHORTEST_SAMPLE:
        count *= 2
    return min(sample(count) for _ in range(SAMPLES)) / count


def main() -> None:
    setup, rows = json.load(sys.stdin)
    sys.set_int_max_str_digits(0)
    scope: dict[str, Any] = {"__name__": "__main__"}
    exec(setup, scope)
    loops = [looped(row, scope) for row in rows]
    # The results come first, since the two sides repeat a row a different number of times.
    results = [summary(repeat(1)) for repeat in loops]
    json.dump(list(zip(map(seconds, loops), results, strict=True)), sys.stdout)


main()
