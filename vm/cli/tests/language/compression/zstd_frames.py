from compression import zstd
from compression.zstd import CompressionParameter as C, ZstdCompressor, ZstdDecompressor, ZstdDict
import io
from zlib import crc32

lines = [b"item %d costs %d in aisle %d\n" % (n, n * n % 97, n % 7) for n in range(300)]
text = b"".join(lines)
large = b"".join(text[n * 7 :] for n in range(50))


def show(label, frame, original, dictionary=None):
    print(label, len(frame), crc32(frame), zstd.decompress(frame, dictionary) == original)


for level in (-5, 1, 3, 9, 19):
    show(level, zstd.compress(text, level), text)
show("large", zstd.compress(large), large)
show("empty", zstd.compress(b""), b"")
show("options", zstd.compress(text, options={C.checksum_flag: 1, C.window_log: 10}), text)
print(zstd.decompress(zstd.compress(large, options={C.nb_workers: 2})) == large)

compressor = ZstdCompressor()
for _ in range(2):
    frame = compressor.compress(large)
    modes = [compressor.last_mode]
    frame += compressor.compress(text, compressor.FLUSH_BLOCK)
    modes.append(compressor.last_mode)
    print(ZstdDecompressor().decompress(frame) == large + text)
    frame += compressor.flush()
    show([*modes, compressor.last_mode], frame, large + text)
print(zstd.get_frame_info(frame), zstd.get_frame_size(frame + b"more") == len(frame))
compressor.set_pledged_input_size(len(text))
print(zstd.get_frame_info(compressor.compress(text) + compressor.flush()))

decompressor = ZstdDecompressor()
parts = [decompressor.decompress(frame + b"tail", 100_000)]
while not decompressor.eof:
    parts.append(decompressor.decompress(b"", 100_000))
print([len(part) for part in parts], decompressor.unused_data, decompressor.needs_input)

trained = zstd.train_dict(lines, 1000)
print(trained, len(trained), zstd.finalize_dict(trained, lines, 2000, 5))
for form in (trained, trained.as_digested_dict, trained.as_undigested_dict):
    show("dictionary", zstd.compress(lines[5], zstd_dict=form), lines[5], form)
prefix = ZstdDict(text, is_raw=True).as_prefix
show("prefix", zstd.compress(text + b"!", zstd_dict=prefix), text + b"!", prefix)

file = io.BytesIO()
with zstd.open(file, "wt") as writer:
    writer.write("two\nlines")
file.seek(0)
print(list(zstd.open(file, "rt")))
