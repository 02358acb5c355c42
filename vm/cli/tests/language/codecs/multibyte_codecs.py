import codecs
import io

SAMPLES = {
    "shift_jis": "日本語 ｶﾅ〜",
    "iso2022_jp": "日本 ¥ 語",
    "euc_kr": "한글 똠",
    "gb18030": "中文 ß𠀀",
    "big5": "中文 十あ",
}
for name, text in SAMPLES.items():
    data = text.encode(name)
    pieces = codecs.iterdecode((bytes([byte]) for byte in data), name)
    print(name, data.hex(), "".join(pieces) == io.TextIOWrapper(io.BytesIO(data), name).read() == text)
    print(ascii((b"a\x81\x20" + data[:-1]).decode(name, "replace")), "\ud800".encode(name, "namereplace"))
    try:
        data[: 4 if name == "iso2022_jp" else 1].decode(name)
    except UnicodeDecodeError as error:
        print(error)
