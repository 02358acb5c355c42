"""Other threads run during a long hash or compression, and may share its object and its buffer."""
import binascii
import bz2
import hashlib
import lzma
import sys
import threading
import zlib

DATA = b"".join(b"%d," % (number * number) for number in range(30_000))


def in_threads(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def lets_others_run(job):
    """With so long a switch interval, the waiting thread runs only if the job gives way."""
    gate, seen = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: seen.append(gate.acquire()))
    thread.start()
    gate.release()
    for _ in range(20_000):
        job()
        if seen:
            break
    answer = bool(seen)
    thread.join()
    return answer


interval, packed = sys.getswitchinterval(), zlib.compress(DATA)
sys.setswitchinterval(1000)
for job in (
    lambda: hashlib.sha256(DATA),
    lambda: hashlib.blake2b(bytearray(DATA)),
    lambda: hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2000),
    lambda: zlib.crc32(DATA),
    lambda: binascii.crc32(DATA),
    lambda: zlib.compress(DATA),
    lambda: zlib.decompress(packed),
    lambda: bz2.compress(DATA),
    lambda: lzma.compress(DATA, preset=0),
):
    print(lets_others_run(job), end=" ")
sys.setswitchinterval(interval)

# No update is lost or torn.
shared = hashlib.sha1()
in_threads(*[lambda: [shared.update(DATA) for _ in range(5)]] * 4)
print(shared.digest() == hashlib.sha1(DATA * 20).digest())

compressor, pieces = bz2.BZ2Compressor(), []
in_threads(*[lambda: pieces.append(compressor.compress(DATA[:100_000]))] * 4)
print(bz2.decompress(b"".join(pieces) + compressor.flush()) == DATA[:100_000] * 4)

# A buffer can be written to while it is read.
buffer, results = bytearray(DATA * 20), []


def rewrite():
    while len(results) < 2:
        buffer[0] = DATA[0]


in_threads(
    rewrite,
    lambda: results.append(hashlib.md5(buffer).digest() == hashlib.md5(DATA * 20).digest()),
    lambda: results.append(zlib.decompress(zlib.compress(buffer, 1)) == DATA * 20),
)
print(results, hashlib.pbkdf2_hmac("sha256", b"p", b"s", 3000, 40).hex())
