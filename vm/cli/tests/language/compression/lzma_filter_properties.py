import lzma
from lzma import _decode_filter_properties as decode, _encode_filter_properties as encode

for spec in [
    {"id": lzma.FILTER_LZMA1, "preset": 1, "lc": 2},
    {"id": lzma.FILTER_LZMA2},
    {"id": lzma.FILTER_LZMA2, "dict_size": 1},
    {"id": lzma.FILTER_LZMA2, "dict_size": 5000},
    {"id": lzma.FILTER_LZMA2, "dict_size": 2**32 - 1},
    {"id": lzma.FILTER_DELTA},
    {"id": lzma.FILTER_DELTA, "dist": 256},
    {"id": lzma.FILTER_X86},
    {"id": lzma.FILTER_ARM, "start_offset": 4096},
]:
    print(encode(spec), decode(spec["id"], encode(spec)))

for attempt in [
    lambda: decode(lzma.FILTER_LZMA2, b"\x29"),
    lambda: decode(lzma.FILTER_LZMA1, b"\x2c\0\0\1\0"),
    lambda: decode(lzma.FILTER_X86, b"\0\0\0\0"),
    lambda: decode(lzma.FILTER_X86, b"\0"),
    lambda: decode(99, b""),
    lambda: encode({"id": lzma.FILTER_LZMA1, "lc": 4, "lp": 4}),
    lambda: lzma.compress(b"", preset=-1),
    lambda: lzma.decompress(b"", memlimit=-1),
    lambda: lzma.decompress(b"", lzma.FORMAT_RAW, filters={}),
]:
    try:
        print(attempt())
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
