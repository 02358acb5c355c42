import codecs
import io

SAMPLES = {
    "gb18030": "a\x80中\U0001f600",
    "hz": "a~中文\n",
    "big5hkscs": "Ê̄Êa\U00020021Ê",
    "euc_kr": "똠방a",
    "euc_jis_2004": "か゚か˩˥˩\U0002000bæ",
    "shift_jis_2004": "¥\\~ト゚",
    "iso2022_kr": "가a나\n다",
    "iso2022_jp_2": "日é한汉¥a",
    "iso2022_jp_2004": "か゚か俱丂",
}
for name, text in SAMPLES.items():
    encoder, pieces, states = codecs.getincrementalencoder(name)(), [], []
    for character in text:
        pieces.append(encoder.encode(character))
        states.append(encoder.getstate())
        encoder = codecs.getincrementalencoder(name)()
        encoder.setstate(states[-1])
    data = b"".join(pieces) + encoder.encode("", True)
    print(name, data, data == text.encode(name), *map(hex, states))
    decoder = codecs.getincrementaldecoder(name)()
    print(ascii([(decoder.decode(bytes([byte])), decoder.getstate()) for byte in data]))
    reader = codecs.getreader(name)(io.BytesIO(data))
    print(ascii(list(iter(lambda: reader.read(1), ""))))
    # Long input is converted in pieces, which may end anywhere.
    long = "a" + (text + " ") * 30_000
    print(long.encode(name).decode(name) == "a" + (data.decode(name) + " ") * 30_000)

writer = codecs.getwriter("euc_jis_2004")(io.BytesIO())
writer.writelines(["a", "か"])
print(writer.stream.getvalue(), writer.reset(), writer.stream.getvalue())

with io.TextIOWrapper(io.BytesIO("日本\n語a\n".encode("iso2022_jp")), "iso2022_jp") as file:
    file.read(1)
    place = file.tell()
    print(ascii([file.read(), file.seek(place) == place, file.read()]))

codecs.register_error("wide", lambda error: ("〓", error.end))
codecs.register_error("far", lambda error: ("", 99))
for errors in "strict", "ignore", "replace", "xmlcharrefreplace", "backslashreplace", "wide", "far":
    for action in (
        lambda: "日\u0e01本".encode("iso2022_jp", errors),
        lambda: b"\x1b$B\x7f\x7fF|\x1b(Za\x1b$".decode("iso2022_jp", errors),
        lambda: b"\xae\xa1\x8f\xa1a".decode("euc_jisx0213", errors),
    ):
        try:
            print(errors, ascii(action()))
        except Exception as error:
            print(errors, type(error).__name__, error)
