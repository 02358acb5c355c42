from compression import zstd
from compression.zstd import CompressionParameter as C, DecompressionParameter as D
from compression.zstd import ZstdCompressor, ZstdDecompressor, ZstdDict
import pickle

raw = ZstdDict(b"some raw content", is_raw=True)
broken = ZstdDict(b"\x37\xa4\x30\xec" + bytes(range(1, 40)))


def pledge_late():
    compressor = ZstdCompressor()
    compressor.compress(b"x")
    compressor.set_pledged_input_size(1)


def pledge_too_much():
    compressor = ZstdCompressor()
    compressor.set_pledged_input_size(9)
    compressor.compress(b"x")
    compressor.flush()


def read_past_end():
    decompressor = ZstdDecompressor()
    decompressor.decompress(zstd.compress(b"x"))
    decompressor.decompress(b"")


for attempt in [
    lambda: ZstdCompressor(1, {}),
    lambda: ZstdCompressor("1"),
    lambda: ZstdCompressor(23),
    lambda: ZstdCompressor(1 << 40),
    lambda: ZstdCompressor(options=[]),
    lambda: ZstdCompressor(options={C.compression_level: 99}),
    lambda: ZstdCompressor(options={C.window_log: 99}),
    lambda: ZstdCompressor(options={C.window_log: "1"}),
    lambda: ZstdCompressor(options={C.window_log: 1 << 40}),
    lambda: ZstdCompressor(options={D.window_log_max: 20}),
    lambda: ZstdCompressor(options={7: 1}),
    lambda: ZstdCompressor(zstd_dict=b""),
    lambda: ZstdCompressor(zstd_dict=broken.as_digested_dict),
    lambda: zstd.compress(b"x", zstd_dict=broken),
    lambda: ZstdCompressor().compress(b"", 3),
    lambda: ZstdCompressor().flush(0),
    lambda: ZstdCompressor().set_pledged_input_size(-1),
    pledge_late,
    pledge_too_much,
    lambda: ZstdDecompressor(options=[]),
    lambda: ZstdDecompressor(options={C.window_log: 20}),
    lambda: ZstdDecompressor(options={D.window_log_max: 99}),
    lambda: ZstdDecompressor(broken),
    lambda: ZstdDecompressor(broken.as_undigested_dict),
    lambda: ZstdDecompressor((raw, 3)),
    lambda: zstd.decompress(b"not a frame"),
    read_past_end,
    lambda: ZstdDict(b"short", is_raw=True),
    lambda: ZstdDict(b"has no header"),
    lambda: zstd.get_frame_info(b"not a frame"),
    lambda: zstd.get_frame_size(zstd.compress(b"x")[:-1]),
    lambda: zstd.train_dict([b"x"], 0),
    lambda: zstd.train_dict([b"x"], 1000),
    lambda: zstd.finalize_dict(raw, [b"x"], 10, 3),
    lambda: zstd._zstd.get_param_bounds(7, True),
    lambda: zstd._zstd.get_param_bounds(7, False),
    lambda: pickle.dumps(raw),
]:
    try:
        print(attempt())
    except Exception as error:
        print(f"{type(error).__name__}: {error}")

# After bad data, a decompressor starts afresh.
decompressor = ZstdDecompressor()
try:
    decompressor.decompress(b"not a frame")
except zstd.ZstdError:
    print(decompressor.decompress(zstd.compress(b"again")), decompressor.eof)
