"""A checksum of each codec's every character and code, so that any change to a table shows."""
import zlib

STATELESS = """gb2312 gbk gb18030 big5 cp950 big5hkscs euc_kr cp949 johab cp932 shift_jis
shift_jis_2004 shift_jisx0213 euc_jp euc_jis_2004 euc_jisx0213""".split()
STATEFUL = {
    "hz": [b"~{"],
    "iso2022_kr": [b"\x1b$)C\x0e"],
    "iso2022_jp": [b"\x1b$B", b"\x1b$@", b"\x1b(J"],
    "iso2022_jp_1": [b"\x1b$(D"],
    "iso2022_jp_2": [b"\x1b$A", b"\x1b$(C"],
    "iso2022_jp_ext": [b"\x1b(I"],
    "iso2022_jp_3": [b"\x1b$(O", b"\x1b$(P"],
    "iso2022_jp_2004": [b"\x1b$(Q", b"\x1b$(P"],
}
TEXT = " ".join(map(chr, range(0x30000)))
PAIRS = [bytes([lead, trail]) for lead in range(0x80, 0x100) for trail in range(0x100)]
SEVEN_BITS = b"".join(bytes([a, b]) for a in range(0x21, 0x7E) for b in range(0x21, 0x7E))
SEVEN_BITS += b"".join(bytes([0x7E, b, b, 0x7E]) for b in range(0x21, 0x7D))


def show(name, *inputs):
    encoded = TEXT.encode(name, "replace")
    texts = [data.decode(name, "replace") for data in (encoded, *inputs)]
    print(name, zlib.crc32(encoded), *(zlib.crc32(text.encode()) for text in texts))


for name in STATELESS:
    show(name, b" ".join(PAIRS), b" \x8f".join(PAIRS))
for name, escapes in STATEFUL.items():
    show(name, *(escape + SEVEN_BITS for escape in escapes))
