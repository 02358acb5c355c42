"""A warm call of a string method answers as the first one did."""


class Text(str):
    pass


CALLS = """
    isalpha() isalnum() isdigit() isspace() islower() isupper() lower() upper() strip() lstrip() rstrip()
    strip(other) rstrip(None) lstrip(5) find(other) rfind(other) find(other,-2) rfind(other,9) find(other,None)
"""
texts = ["", "a", "Z", "7", " ", "\x1c", "_", "é", "²", "\xa0", " aB ", "ßa", "a b a", "a" * 5000, Text(" a")]
texts += [text.encode() for text in texts] + [bytearray(b" a")]
for call in CALLS.split():
    function = eval(f"lambda text, other: text.{call}")

    def outcome(text, other):
        try:
            result = function(text, other)
        except TypeError:
            return "TypeError"
        return f"{type(result).__name__[0]}{ascii(result)[-9:]}"

    rows = []
    for text in texts:
        for other in "a", b"a":
            [row] = {outcome(text, other) for _ in range(25)}
            rows.append(row)
    print(call, *(rows if "other" in call else rows[::2]))
