# Text is scanned in blocks of 16 bytes and indexed in groups of 16 characters. Each method is checked
# against the same work on a list of characters, at lengths on both sides of those sizes.
ALPHABETS = ["ab ,", "aé ß,", "цЦ a,", "水\u3000a\u2028,", "😀\ud800é a"]


def made_of(alphabet, size):
    return "".join(alphabet[(at * at + at // 7) % len(alphabet)] for at in range(size))


for alphabet in ALPHABETS:
    for size in (0, 1, 2, 15, 16, 17, 64, 65, 600):
        text = made_of(alphabet, size)
        letters = list(text)
        assert len(letters) == len(text) == size
        for step in (-1, 2, -3, 11):
            for start, stop in ((None, None), (size // 2, 1), (1, -1)):
                part = text[start:stop:step]
                assert part == "".join(letters[start:stop:step])
                assert len(part) == len(letters[start:stop:step])
        for at in {at * 37 % size for at in range(min(size, 12))} | set(range(size)[-2:]):
            assert text[at] == letters[at]
            needle = text[at : at + 3]
            assert needle == "".join(letters[at : at + 3])
            assert text.find(needle, at) == at == text.rfind(needle, 0, at + len(needle))
        assert list(reversed(text)) == letters[::-1]
        assert ",".join(text.split(",")) == text
        assert sum(map(len, text.split())) == sum(not it.isspace() for it in letters)
        assert "".join(text.splitlines(True)) == text
        assert sum(map(len, text.partition(","))) == sum(map(len, text.rpartition(" "))) == size
        assert len(text.replace("a", "éé")) == size + letters.count("a")
        assert len(text.center(size + 3, "水")) == size + 3
        assert hash(text) == hash("".join(letters))
    text = made_of(alphabet, 21)
    print(ascii([text.upper(), text.title(), text.swapcase(), text.casefold(), text.split(None, 2)]))

# The index of a string stays right as the string grows in place.
grown = "é" * 100
for turn in range(40):
    grown += "aц水"
    assert grown[100 + 3 * turn + 1] == "ц" and grown[50] == "é"

print("aaaaa".count("aa"), ("ab" * 40).count("ab" * 17), "aaa".rsplit("aa"), "aaa".split("aa"))
print("a\r\n\r\nb\x85c\xa0d".splitlines(), " a  b ".split(None, 1), " a b ".split(None, 0))
print(("ΑΣ " * 8 + "ΑΣΑ").lower(), "ǆß".capitalize(), "İ".lower() == "i\u0307")
print(ascii(("ab,é" * 5).translate({97: None, 98: "ц", 44: 33, 233: "<>"})))
print(ascii(repr("é\xad'ц\u0378水\U000e0001\\" * 2)), repr(b"a'\x80\n" * 5))
print("abc".startswith(("x", "ab")), "abc".endswith(()), b"abc".endswith((b"c", "never tried")))
