#!/usr/bin/env python3
"""Fails if a handler in an x86-64 build calls the next handler instead of jumping to it.

Such a call gives the right result, but makes the program return to the dispatch loop now and then,
and so is a check of speed. Needs objdump.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator

LAYERS = re.compile(r"taipan_interpreter::(handlers|events::step|record::probe|intercept)::")
# A handler's address is the first word of its op, which may be up to four ops on.
OP = r"(0x[2468]0)?\(%r(?!sp|ip)\w+\)"
EPILOGUE = re.compile(r"pop\s|add\s+\$\w+,%rsp")
# Far fewer than a build has. Guards against a change of names that leaves nothing to check.
FEWEST_HANDLERS = 300

Functions = dict[int, tuple[str, list[str]]]


def parse(listing: Iterable[str]) -> Functions:
    """The name and instructions of each function that could be a handler, by address."""
    functions: Functions = {}
    body: list[str] = []
    for line in listing:
        if start := re.match(r"([0-9a-f]+) <(.*)>:$", line):
            body = []
            if LAYERS.match(start[2]):
                functions[int(start[1], 16)] = (start[2], body)
        elif "\t" in line:
            body.append(line.split("\t", 1)[1].strip())
    return functions


def target(instruction: str, verb: str) -> int | None:
    found = re.match(rf"(?:addr32 )?{verb}\s+([0-9a-f]+) ", instruction)
    return int(found[1], 16) if found else None


def goes_through_op(body: list[str], index: int, verb: str) -> bool:
    """Whether the instruction takes its target from an op, directly or by way of a register."""
    if register := re.match(rf"{verb}\s+\*(%r\w+)$", body[index]):
        writes = (it for it in reversed(body[:index]) if it.endswith(f",{register[1]}"))
        return bool(re.match(rf"mov\s+{OP},", next(writes, "")))
    return bool(re.match(rf"{verb}\s+\*{OP}$", body[index]))


def find_handlers(functions: Functions) -> Functions:
    """The functions that dispatch through an op, and those that jump to one of them."""
    handlers = {
        address: (name, body)
        for address, (name, body) in functions.items()
        if any(goes_through_op(body, index, "jmp") for index in range(len(body)))
    }
    while more := {
        address: (name, body)
        for address, (name, body) in functions.items()
        if address not in handlers and any(target(it, r"j\w+") in handlers for it in body)
    }:
        handlers |= more
    return handlers


def bad_calls(body: list[str], handlers: Functions) -> Iterator[str]:
    """Calls of a handler, and calls through an op after which the function only returns."""
    for index, instruction in enumerate(body):
        after = next((it for it in body[index + 1 : index + 9] if not EPILOGUE.match(it)), "")
        is_last = after.startswith("ret") and goes_through_op(body, index, "call")
        if is_last or target(instruction, "call") in handlers:
            yield instruction


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    options = ["--disassemble", "--demangle", "--no-show-raw-insn", parser.parse_args().binary]
    functions = parse(subprocess.check_output(["objdump", *options], text=True).splitlines())
    handlers = find_handlers(functions)
    faults = [
        f"{name} at {address:#x}: {call}"
        for address, (name, body) in functions.items()
        if "::specialized::" in name or address in handlers
        for call in bad_calls(body, handlers)
    ]
    if len(handlers) < FEWEST_HANDLERS:
        faults.append(f"only {len(handlers)} handlers end in a jump: is this a release build?")
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(handlers)} handlers, and none calls another")


if __name__ == "__main__":
    main()
