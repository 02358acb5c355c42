"""`_hmac`, `_statistics` and `_uuid`."""
import _hmac
import _statistics
import hmac
import time
import uuid

for name in "md5", "sha256", "sha3_512":
    keyed = _hmac.new(b"k" * 200, b"mess", name)
    keyed.update(msg=b"age")
    print(keyed.name, keyed.copy().hexdigest()[:24], keyed.digest() == hmac.digest(b"k" * 200, b"message", name))
print(_hmac.compute_sha1(b"", b"").hex(), _hmac.compute_blake2s_32(b"k", b"m").hex())
try:
    _hmac.new(b"", digestmod="shake_128")
except _hmac.UnknownHashError as error:
    print(error)

for probability in 0.5, 0.3, 0.975, 1e-9, 1e-300, 1 - 1e-15:
    print(f"{_statistics._normal_dist_inv_cdf(probability, 10, 2):.14g}")

made = [uuid.uuid1() for _ in range(1000)]
print(len(set(made)), {(it.version, it.variant) for it in made})
print(abs((made[0].time - 0x01B21DD213814000) / 1e7 - time.time()) < 3600)
