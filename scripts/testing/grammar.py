"""Reads the files under `grammars`, and makes random text from them.

    name = one two three        a rule whose choices are words
    name:                       a rule whose choices each start at a bar
    | print(`other`)            a hole, which the rule `other` fills
    | for _ in `other:1`:       holes with the same label get the same text
          `other*1-3`           repeated, and run together
          `other+1-3`           repeated, line by line

A rule that is given again gains choices. The first choice of a rule must not lead back to it.
"""

import re
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random

GRAMMARS = Path(__file__).with_name("grammars")
HOLE = re.compile(r"`([\w.]+)(?:(:\d)|([*+])(\d+)-(\d+))?`")
# A rule that is open this many times takes its first choice.
MOST_RECURSION = 3
# A random character is below one of these.
CEILINGS = [0x80, 0x250, 0x2200, 0x10000, 0x20000, 0x110000]

Rules = dict[str, list[str]]

PRIMITIVES: dict[str, Callable[[Random], object]] = {
    "any_byte": lambda random: f"\\x{random.randrange(256):02x}",
    "any_character": lambda random: f"\\U{random.randrange(random.choice(CEILINGS)):08x}",
    "any_float": lambda random: f"float('{struct.unpack('d', random.randbytes(8))[0]!r}')",
    "any_natural": lambda random: random.getrandbits(int(2 ** random.uniform(0, 11))),
    "nothing": lambda random: "",
    "space": lambda random: " ",
}


@cache
def load(*names: str) -> Rules:
    rules: Rules = {}
    choices: list[str] = []
    for name in names:
        for line in (GRAMMARS / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            if line.startswith("| "):
                choices.append(line[2:])
            elif line.startswith("  "):
                choices[-1] += "\n" + line[2:]
            elif line and not line.startswith("#"):
                rule, _, words = line.partition(" = ")
                choices = rules.setdefault(rule.removesuffix(":"), [])
                choices += words.split()
    return rules


class Writer:
    """Writes one text. It keeps to a random few of each rule's choices, so that they meet often."""

    def __init__(self, rules: Rules, random: Random) -> None:
        self.rules = rules
        self.random = random
        self.kept: Rules = {}
        self.open: list[str] = []

    def write(self, rule: str) -> str:
        if rule in PRIMITIVES:
            return str(PRIMITIVES[rule](self.random))
        choices = self.rules[rule]
        if rule not in self.kept:
            count = self.random.randint(min(2, len(choices)), len(choices))
            self.kept[rule] = self.random.sample(choices, count)
        is_deep = self.open.count(rule) >= MOST_RECURSION
        choice = choices[0] if is_deep else self.random.choice(self.kept[rule])
        if "`" not in choice:
            return choice
        self.open.append(rule)
        labelled: dict[str, str] = {}
        text = "\n".join(self.fill(line, labelled) for line in choice.split("\n"))
        self.open.pop()
        return text

    def fill(self, line: str, labelled: dict[str, str]) -> str:
        indent = " " * (len(line) - len(line.lstrip(" ")))

        def text_for(hole: re.Match[str]) -> str:
            rule, label, joint, least, most = hole.groups()
            if label:
                if hole[0] not in labelled:
                    labelled[hole[0]] = self.write(rule)
                return labelled[hole[0]]
            count = self.random.randint(int(least), int(most)) if most else 1
            return ("\n" if joint == "+" else "").join(self.write(rule) for _ in range(count))

        return HOLE.sub(text_for, line).replace("\n", "\n" + indent)
