import binascii
import bz2
import hashlib
import hmac
import lzma
import zlib

for name in ("md5", "sha1", "sha224", "sha512", "sha3_256", "blake2b", "blake2s"):
    digest = hashlib.new(name, b"tai")
    copy = digest.copy()
    copy.update(b"pan")
    print(digest.hexdigest()[:16], copy.hexdigest()[:16], copy.block_size)
print(hashlib.shake_128(b"a").hexdigest(5), hashlib.blake2s(key=b"k", salt=b"s", digest_size=4).hexdigest())

data = b"".join(b"%d," % (n * n) for n in range(5000))
print(zlib.crc32(data), zlib.adler32(data), binascii.crc_hqx(data, 0))
print(zlib.decompress(zlib.compress(data, wbits=31), 47) == data)
reader = bz2.BZ2Decompressor()
print(reader.decompress(bz2.compress(data) + b"rest", 8), reader.needs_input)
print(reader.decompress(b"") == data[8:], reader.eof, reader.unused_data)
print(binascii.b2a_base64(b"abcd"), binascii.a2b_base64("YW\nJj ZA=="), binascii.b2a_qp(b"a=\xff \n"))
print(hmac.digest(b"k" * 99, b"text", "sha256").hex(), hmac.new(b"k", b"text", hashlib.sha1).hexdigest())
print(hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 3, 25).hex())
chain = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
print(lzma.decompress(lzma.compress(data, filters=chain)) == data, lzma.compress(b"a", lzma.FORMAT_ALONE).hex())

reader = zlib.decompressobj()
reader.decompress(zlib.compress(b"checked")[:-1] + b"\0", 1)
try:
    reader.flush()
except zlib.error as error:
    print(error)

broken = bz2.BZ2Decompressor()
for _ in range(2):
    try:
        broken.decompress(b"BZh9 not a block")
    except (OSError, ValueError) as error:
        print(type(error).__name__, error, broken.needs_input)
