"""Connections over MemoryBIO, with a pre-shared key in place of certificates."""
import ssl
import sys


def contexts(key=b"k" * 16):
    client, server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    client.check_hostname = False
    client.verify_mode = ssl.CERT_NONE
    for context in client, server:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers("PSK-AES128-GCM-SHA256")
    client.set_psk_client_callback(lambda hint: (f"for {hint}", key))
    server.set_psk_server_callback(lambda who: b"k" * 16 if who == "for door" else b"", "door")
    return client, server


def connect(client, server):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up, server_hostname="a.test"), server.wrap_bio(up, down, True)
    for end in ends * 3:
        try:
            end.do_handshake()
        except ssl.SSLWantReadError:
            pass
    return *ends, up


def attempt(call, *arguments):
    try:
        print(call(*arguments))
    except (ssl.SSLError, ValueError) as error:
        print(type(error).__name__, getattr(error, "reason", None))


client, server = contexts()
client.set_alpn_protocols(["a", "b", "c"])
server.set_alpn_protocols(["d", "c", "b"])
server.sni_callback = lambda end, name, context: print(name, type(end).__name__, context is server)
near, far, up = connect(client, server)
print(near.version(), near.cipher(), near.selected_alpn_protocol(), near.getpeercert())
print(near.get_channel_binding() == far.get_channel_binding(), far.shared_ciphers())

data = bytes(range(256)) * 10_000
print(near.write(data), b"".join(far.read(1 << 20) for _ in range(157)) == data)
attempt(far.read)
near.write(b"abcdef")
room = bytearray(4)
print(far.read(0, room), room, far.pending(), far.read())

attempt(near.unwrap)
print(far.read(), far.unwrap(), near.unwrap())

print("cut off")
near, far, up = connect(*contexts())
up.write_eof()
attempt(far.read)
attempt(up.write, b"")

print("changed on the way")
near, far, up = connect(*contexts())
near.write(b"secret")
record = up.read()
up.write(record[:-1] + bytes([record[-1] ^ 1]))
attempt(far.read)

print("a wrong key")
attempt(connect, *contexts(b"x" * 16))

print("callbacks that fail")
sys.unraisablehook = lambda report: print("unraisable", report.exc_type.__name__)
client, server = contexts()
server.sni_callback = lambda *_: 1 / 0
attempt(connect, client, server)
client, server = contexts()
client._msg_callback = lambda *_: int("x")
attempt(connect, client, server)
