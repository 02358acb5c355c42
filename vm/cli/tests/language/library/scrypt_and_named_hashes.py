import hashlib
import hmac

print(hashlib.scrypt(b"word", salt=bytearray(b"salt"), n=16, r=2, p=3, dklen=20).hex())
for change in {"n": 3}, {"r": 0}, {"p": -1}, {"dklen": 0}, {"n": 1 << 15, "r": 8}, {"maxmem": 100}:
    try:
        hashlib.scrypt(b"", **{"salt": b"", "n": 2, "r": 1, "p": 1} | change)
    except ValueError:
        print("refused", change)

for name in sorted(hashlib.algorithms_available - hashlib.algorithms_guaranteed) + ["BLAKE2s256"]:
    hash = hashlib.new(name, b"abc")
    print(hash.name, hash.block_size, hash.copy().hexdigest())
    print(hmac.digest(b"key", b"abc", name).hex(), hashlib.pbkdf2_hmac(name, b"a", b"b", 3, 8).hex())
