# The codecs convert 16 bytes at a time, in batches of 1024. Each end can fall inside a character.
from zlib import crc32

LENGTHS = [0, 1, 7, 8, 15, 16, 17, 31, 33, 511, 512, 513, 1023, 1024, 1025, 2049]
for pattern in ["é", "aé", "abcdefgÿ\x80", "жa\u07ff", "a漢é", "aé😀"]:
    for codec in ["latin-1", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]:
        check = 0
        for length in LENGTHS:
            text = (pattern * length)[:length]
            encoded = text.encode(codec, "replace")
            check = crc32(encoded + encoded.decode(codec).encode(), check)
        print(ascii(pattern), codec, check)

for before in [0, 15, 16, 63, 64, 1023, 1024]:
    try:
        ("é" * before + "€€a").encode("latin-1")
    except UnicodeEncodeError as error:
        print(error.start, error.end, end="; ")
    try:
        (b"\xe9\0" * before + b"\0\xd8a\0").decode("utf-16-le")
    except UnicodeDecodeError as error:
        print(error.start, error.end, end="; ")
    print(ascii((b"a" * before + b"\xe2\x82a\xff").decode("utf-8", "replace")[-4:]))
