import re

pattern = re.compile(r"(?P<word>\w+)(?: (\d))?", re.I)
text = "\u00e9t\u00e9 1, \u20ac hiver"
print(pattern, pattern.groupindex, ascii(pattern.findall(text)), ascii(pattern.split(text, maxsplit=1)))
for found in pattern.finditer(text, 1):
    print(ascii(found), found.regs, ascii(found.groupdict()), found.groups("-")[1], found.lastgroup, found.pos)
print(ascii(pattern.subn(r"<\2|\g<word>>", text)), ascii(pattern.sub(lambda it: it[1].upper(), text, count=1)))
print(re.sub("x*", "-", "axb"), re.split(r"\b", "a b"), re.findall(b"[a-c]", bytearray(b"abd")))
print(pattern.fullmatch("ab 12"), pattern.fullmatch("ab 12", 0, 4).expand(r"\2\1"), pattern.match(text, 3))

for action in (
    lambda: pattern.match(b"bytes"),
    lambda: pattern.match(1),
    lambda: pattern.match("a").group(3),
    lambda: pattern.match("a")["missing"],
    lambda: pattern.sub(lambda found: 1, "a"),
):
    try:
        action()
    except (TypeError, IndexError) as error:
        print(type(error).__name__, error)
