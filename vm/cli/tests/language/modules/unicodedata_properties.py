import unicodedata as data

for character in "a(é\u0301\u0665\u4e00\u2155\U0001f600":
    functions = (data.category, data.bidirectional, data.combining, data.mirrored, data.east_asian_width)
    print(data.name(character), data.numeric(character, None), [function(character) for function in functions])
for form in ("NFC", "NFD", "NFKC", "NFKD"):
    print(ascii(data.normalize(form, "e\u0301\ufb01\ud800\u00c5")))
print(data.ucd_3_2_0.category("\U0001f600"), "bücher.example".encode("idna"))
print([data.decomposition(it) for it in "aé¨ǖﬃ각\U0001d400"])
