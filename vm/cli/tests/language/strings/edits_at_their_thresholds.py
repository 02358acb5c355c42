import re
import unicodedata
from zlib import crc32

# Only so many matches are remembered, and the rest are searched for again.
for count in [1, 16, 17, 1023, 1024, 1025, 2050]:
    text = "aaé-" * count
    results = [text.replace("aa", "ü", most) for most in (-1, 1, 1024, 1025)]
    results += [text.replace("-", ""), text.replace("", "|", count), (text * 2).replace("é", "e")]
    print(count, [len(it) for it in results], crc32("".join(results).encode()))
print(b"aaaaa".replace(b"aa", b"b"), bytearray(b"a.b").replace(b".", b"::"))

table = {ord("a"): None, ord("b"): "B", ord("c"): "<c>", ord("d"): "é", ord("é"): None, 0: 127}
for text in ["aaaaaaaa" * 3, "abxa\0bxa" * 3, "xxxxxxxc" * 3 + "d", "abcdé\0x" * 4]:
    print(ascii(text.translate(table)))

for chars in ["", "\0", "ab", "aé", "abcdefghijklmno", "abcdefghijklmnoé"]:
    print([ascii(text.strip(chars)) for text in ("\0ab-ba\0", "aéb-béa", "éééa")])
print([text.expandtabs(size) for text in ("é\tb\t\n\tc\r12345\t", "\t\t") for size in (0, 1, 4)])
print("".join(["a", "", "é", "bc"]), "--".join(["a", "", "é"]), "é".join("abc"), "x" * 5)
try:
    ",".join(["a", "b", None])
except TypeError as error:
    print(error)

# Two strings take turns at the remembered index.
first, second = "añb¢ç漢" * 200, "😀xyzé" * 240
print("".join(first[at] + second[-at] + first[1199 - at] for at in range(0, 1200, 53)))

print("%s|%d|%s|%d%%|%s" % ("é", -5, 1.5, True, None), "%s" % (7,), b"%d %s" % (3, b"x"))
for text in ["é\u0323", "\u1e69\u0334", "한ﬁ①", "a\u0301\u0327\ud800é"]:
    print([ascii(unicodedata.normalize(form, text)) for form in ("NFD", "NFKD")])
swap = re.compile("(a)(b)")
print([swap.sub(template, "ab-ab") for template in (r"\2\1", r"\2\1", r"\1\1", r"\2\1")])
print("Straße ẞ µ".casefold())
