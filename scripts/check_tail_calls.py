#!/usr/bin/env python3
"""Fails if a handler in an x86-64 build calls the next handler instead of jumping to it.

Such a call would grow the native stack with every op that runs. Needs objdump.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator

# Handlers, and the functions that they jump to in order to finish.
HANDLER = re.compile(
    r"taipan_interpreter::(fast|dispatch|generic::handlers|record::probe|intercept)::"
)
# The functions of those modules that return to a handler.
RETURNS = re.compile(
    r"::(work|finalize|specialize\w*|specializer|choose|start_over|warm_up|remember|for_\w+)\b"
    r"|::(is_ready|may_shadow|carrier|carried_input|consuming_input|\w*result_mode|\w+_relays?)\b"
    r"|::(landing|group|leaves_frame|install|rewind|runs|evaluate|intercept::intercept)\b"
    r"|::(applies|native::construct|definition_of|has_valid_operands|makes_iterator|call_getter|pattern_of|tests_next)\b"
    r"|::(unpacks_pairs|is_fused|is_inverted|cache_shortcut|search_\w+|are_in_order|classify|following_call)\b|::shapes::"
    r"|::resolve::|::handlers::handler$|\{\{closure\}\}|^<|drop_in_place"
)
# Handlers that call one native function through a pointer.
CALLS_OUT = re.compile(
    r"::(native::call|\w+::shortcut|special::(load|store|compare|operate_quickly))$"
    r"|::(iterate::(native|pairs|start_native)|leave::pour)$"
)
# Far fewer than a build has. Guards against a change of names that leaves nothing to check.
FEWEST_HANDLERS = 300

Functions = dict[int, tuple[str, list[str]]]


def is_handler(name: str) -> bool:
    return bool(HANDLER.search(name)) and not RETURNS.search(name)


def parse(listing: Iterable[str]) -> Functions:
    """The name and instructions of each handler, by address."""
    handlers: Functions = {}
    body: list[str] = []
    for line in listing:
        if start := re.match(r"([0-9a-f]+) <(.*)>:$", line):
            body = []
            if is_handler(start[2]):
                handlers[int(start[1], 16)] = (start[2], body)
        elif "\t" in line:
            body.append(line.split("\t", 1)[1].strip())
    return handlers


def bad_calls(body: list[str], handlers: Functions, table: dict[int, int]) -> Iterator[str]:
    """Calls to a handler, and calls through a pointer that is not from the offset table."""
    known: dict[str, int | None] = {}
    for instruction in body:
        slot = re.search(r"\(%rip\).*# ([0-9a-f]+)", instruction)
        address = slot and table.get(int(slot[1], 16))
        if slot and (load := re.match(r"(?:mov|lea)\s+\S+\(%rip\),(%\w+)", instruction)):
            known[load[1]] = address
        if not (call := re.match(r"(?:addr32 )?call\s+(\S+)", instruction)):
            continue
        target = call[1].removeprefix("*")
        if call[1] == target:
            address = int(target, 16)
        elif not slot and target not in known:
            yield instruction
        if known.get(target, address) in handlers:
            yield instruction


def objdump(*arguments: str) -> list[str]:
    result = subprocess.run(["objdump", *arguments], check=True, capture_output=True, text=True)
    return result.stdout.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary
    relocations = (
        re.match(r"(\w+) \S+RELATIVE\s+\*ABS\*\+(\w+)", it) for it in objdump("-R", binary)
    )
    table = {int(it[1], 16): int(it[2], 16) for it in relocations if it}
    handlers = parse(objdump("--disassemble", "--demangle", "--no-show-raw-insn", binary))
    faults = [
        f"{name} at {address:#x}: {call}"
        for address, (name, body) in handlers.items()
        for call in list(bad_calls(body, handlers, table))[bool(CALLS_OUT.search(name)) :]
    ]
    jumping = sum(any(re.match(r"jmp\s+\*", it) for it in body) for _, body in handlers.values())
    if jumping < FEWEST_HANDLERS:
        faults.append(f"only {jumping} handlers end in an indirect jump: is this a release build?")
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(handlers)} handlers, and none calls another")


if __name__ == "__main__":
    main()
