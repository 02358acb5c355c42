"""Makes the program that a subject and a seed stand for."""

import re
from random import Random

from .grammar import GRAMMARS, Writer, load

TOPICS = sorted(path.stem for path in (GRAMMARS / "programs").glob("*.txt"))
PROPERTIES = sorted(path.stem for path in (GRAMMARS / "properties").glob("*.txt"))
SUBJECTS = ["programs", "inlining", "loops", *PROPERTIES]


def generate(subject: str, seed: int) -> str:
    random = Random(f"{subject} {seed}")
    if subject == "programs":
        topics = sorted(random.sample(TOPICS, random.randint(1, 3)))
        rules = load("loop", "world", *(f"programs/{topic}" for topic in topics))
    elif subject == "inlining":
        rules = load("inlining")
    elif subject == "loops":
        rules = load("inlining", "loops")
    else:
        rules = load("values", f"properties/{subject}")
    writer = Writer(rules, random)
    return with_definitions(writer, writer.write("start")) + "\n"


def with_definitions(writer: Writer, text: str) -> str:
    """Puts the rule `define.NAME` before a text that uses NAME. Those may use earlier ones."""
    used = set(re.findall(r"\w+", re.sub(r"\bglobal .*", "", text)))
    parts = [text]
    for rule in reversed(writer.rules):
        if rule.startswith("define.") and rule.removeprefix("define.") in used:
            parts.append(writer.write(rule))
            used.update(re.findall(r"\w+", parts[-1]))
    return "\n".join(reversed(parts))
