# A search skips the places at which it can tell that no match begins.
import re

CASES = [
    (r"\w+@", "abc de@ é@"),
    (r"(\w+)x", "aaa aax"),
    (r"(a+)b\1$", "aaaba"),
    (r"(?=\w+x)ab", "aabx"),
    (r"a{1,2}b", "aaab"),
    (r"a*+b", "aac ab"),
    (r"\d*", "12 3"),
    (r"(?m)^\w*$", "a b\n\nçd\ne"),
    (r"(?m)(^)\s", "a\n b\n\n"),
]
for pattern, text in CASES:
    compiled = re.compile(pattern)
    print([found.span() for found in compiled.finditer(text)], end=" ")
    print([at for at in range(len(text) + 2) if compiled.match(text, at)])

found = re.search(r"(é+)(x)?", "aéé")
for _ in range(3):
    print(found.group(), found[1], found.group(2), found.start(1), found.end(), found.start(2))
