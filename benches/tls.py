"""Time `ssl` and `hashlib.scrypt` in the interpreter that runs this.

The argument is a file with a certificate for localhost and its key, which is also trusted.
"""

import asyncio
import hashlib
import socket
import ssl
import sys
import threading
import time
from functools import partial

identity = sys.argv[1]
server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
server.load_cert_chain(identity)
client = ssl.create_default_context(cafile=identity)


def handshakes():
    for _ in range(200):
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        near = client.wrap_bio(down, up, server_hostname="localhost")
        far = server.wrap_bio(up, down, server_side=True)
        for end in near, far, near, far:
            try:
                end.do_handshake()
            except ssl.SSLWantReadError:
                continue
        assert far.version()


def over_sockets(size, count):
    near, far = socket.socketpair()

    def echo():
        with server.wrap_socket(far, server_side=True) as end, end.makefile("rb") as stream:
            for _ in range(count):
                end.sendall(stream.read(size))

    thread, message = threading.Thread(target=echo), bytes(size)
    thread.start()
    with client.wrap_socket(near, server_hostname="localhost") as end, end.makefile("rb") as stream:
        for _ in range(count):
            end.sendall(message)
            assert stream.read(size) == message
    thread.join()


async def over_asyncio(size, count):
    async def echo(reader, writer):
        for _ in range(count):
            writer.write(await reader.readexactly(size))
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1", ssl=server) as listener:
        address, message = listener.sockets[0].getsockname(), bytes(size)
        opening = asyncio.open_connection(*address, ssl=client, server_hostname="localhost")
        reader, writer = await opening
        for _ in range(count):
            writer.write(message)
            assert await reader.readexactly(size) == message
        writer.close()


WORK = {
    "20 default contexts": lambda: [ssl.create_default_context() for _ in range(20)],
    "200 handshakes": handshakes,
    "sockets, 10,000 echoes of 100 B": partial(over_sockets, 100, 10_000),
    "sockets, 20 echoes of 4 MiB": partial(over_sockets, 4 << 20, 20),
    "asyncio, 3,000 echoes of 100 B": lambda: asyncio.run(over_asyncio(100, 3_000)),
    "asyncio, 10 echoes of 4 MiB": lambda: asyncio.run(over_asyncio(4 << 20, 10)),
    "scrypt, n=2**14 r=8 p=5": partial(hashlib.scrypt, b"a", salt=b"b", n=2**14, r=8, p=5),
}

for name, work in WORK.items():
    wall, processor = time.perf_counter(), time.process_time()
    work()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{name:34}{wall * 1000:7.0f} ms{processor * 1000:7.0f} ms of CPU")
