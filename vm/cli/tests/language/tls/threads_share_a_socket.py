"""Writes that have to wait stay whole, and a wait ends with the timeout or a signal.

CPython has a data race here, so the output is not its own.
"""
import signal
import socket
import ssl
import threading

client, server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
client.check_hostname = False
client.verify_mode = ssl.CERT_NONE
for context in client, server:
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("PSK")
client.set_psk_client_callback(lambda hint: ("me", b"k" * 16))
server.set_psk_server_callback(lambda who: b"k" * 16)

near, far = socket.socketpair()
near = client.wrap_socket(near, do_handshake_on_connect=False)
far = server.wrap_socket(far, server_side=True, do_handshake_on_connect=False)
greeter = threading.Thread(target=near.do_handshake)
greeter.start()
far.do_handshake()
greeter.join()

SIZE = 600_000
writers = [threading.Thread(target=near.sendall, args=[bytes([n]) * SIZE]) for n in range(3)]
for writer in writers:
    writer.start()
with far.makefile("rb") as stream:
    blocks = sorted(stream.read(SIZE) for _ in writers)
print(blocks == [bytes([n]) * SIZE for n in range(3)])
for writer in writers:
    writer.join()

far.settimeout(0.01)
try:
    far.recv(1)
except TimeoutError as error:
    print(error)

far.settimeout(None)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    far.recv(1)
except KeyboardInterrupt:
    print("interrupted")

near.sendall(b"still works")
print(far.recv(100))
far.close()
try:
    near.sendall(b"too late")
except BrokenPipeError:
    print("broken pipe")
near.close()
