edges = [0, 1, 63, 64, 127, 128, 2**31, 2**62 - 1, 2**62, 2**63, 2**64 - 1, 2**126, 2**127, 2**128]
numbers = edges + [-number for number in edges]
for symbol in ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"]:
    apply = eval(f"lambda a, b: a {symbol} b")
    digest = 0
    for a in reversed(numbers):
        for b in numbers:
            if symbol == "<<" and b > 200:
                continue
            try:
                result = apply(a, b)
            except (ZeroDivisionError, ValueError):
                result = 7
            digest = hash((digest, str(result).__len__(), result, result == int(str(result))))
    print(symbol, digest)


class Flag(int):
    pass


class Word(str):
    pass


class Contrary(str):
    def __ne__(self, other):
        return "never"


table = {2**63: "wide", 3: "three", "a": "letter"}
for _ in range(4):
    found = [table.get(key) for key in (Flag(2**63), Flag(3), Word("a"), 2**62 * 2, Word("b"))]
    unequal = [left != "a" for left in (Word("a"), Word("b"), Contrary("a"))]
print(found, unequal)
