# Codecs work in batches, so faults and pairs of surrogates are put at the ends of those.
import base64
import binascii
import codecs
import zlib


def show(work):
    try:
        result = ascii(work())
    except ValueError as error:
        result = f"{type(error).__name__}: {error}"
    print(result if len(result) < 120 else zlib.crc32(result.encode()))


for before in (0, 15, 383, 384):
    text = "a" * before + "😀é" * 3
    for name in ("utf-16", "utf-16-be", "utf-32", "utf-32-be", "utf-7", "unicode_escape"):
        assert text.encode(name).decode(name) == text
    units = text.encode("utf-16-le")
    show(lambda: units[: 2 * before + 2].decode("utf-16-le"))
    show(lambda: (units[: 2 * before + 2] + b"a\0").decode("utf-16-le", "replace"))
    show(lambda: (text + "\ud800").encode("utf-32"))
    show(lambda: codecs.utf_8_decode(text.encode()[:-3], "strict", False))

for size in (1, 15, 16, 17, 383, 385, 800):
    for letters in ("aé", "ÿ\x80b\x7f", "цa\u07ff\0"):
        text = "".join(letters[at * at // 3 % len(letters)] for at in range(size))
        points = list(map(ord, text))
        units = b"".join(point.to_bytes(2) for point in points)
        assert text.encode("utf-16-be") == units and units.decode("utf-16-be") == text
        if max(points) < 256:
            assert text.encode("latin-1") == bytes(points) and bytes(points).decode("latin-1") == text

mixed = "né " * 100 + "€ц\udc80z"
for name in ("ascii", "latin-1", "cp1252", "cp037"):
    for errors in ("strict", "ignore", "replace", "backslashreplace", "xmlcharrefreplace"):
        show(lambda: mixed.encode(name, errors))
    for errors in ("strict", "replace", "backslashreplace", "surrogateescape"):
        show(lambda: (bytes(range(256)) * 2).decode(name, errors))
print(type(codecs.charmap_build("\0ab")).__name__, codecs.charmap_build("ab"))

data = bytes(range(256)) * 30
assert base64.b64decode(base64.encodebytes(data)) == data == bytes.fromhex(data.hex(" ", 3))
show(lambda: base64.b64encode(data[:-1]))
for digits in (b"YQ==YQ==", b"YR==", b"YQ=\n=", b"YQ", b"YWJj\n", b"=YWJj"):
    show(lambda: binascii.a2b_base64(digits))
    show(lambda: binascii.a2b_base64(digits, strict_mode=True))
for digits in ("0x41", "4 1", "41 4", "41\t4A"):
    show(lambda: bytes.fromhex(digits))
    show(lambda: binascii.unhexlify(digits))
print(b"abcde".hex(":"), b"abcde".hex(":", -2), binascii.crc_hqx(data, 7))

# A standard handler's name can be given to another function.
codecs.register_error("replace", lambda error: ("<?>", error.end))
show(lambda: b"a\x81".decode("cp1252", "replace"))
