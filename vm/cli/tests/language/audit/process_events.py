"""A hook refuses each of these, so none of them happens."""

import _socket
import _thread
import encodings.idna
import os
import resource
import signal
import sys
import syslog
import time

connection = _socket.socket(type=_socket.SOCK_DGRAM)
address = ("127.0.0.1", 9)


class Refused(Exception):
    pass


def hook(event, arguments):
    if is_refusing:
        raise Refused(event, *["socket" if type(it) is _socket.socket else it for it in arguments])


is_refusing = False
sys.addaudithook(hook)
for attempt in [
    lambda: os.system("true"),
    os.fork,
    os.forkpty,
    lambda: os.execv("missing", ["name"]),
    lambda: os.execve("missing", ["name"], {"A": "b"}),
    lambda: os.posix_spawn("missing", ["name"], {}),
    lambda: os.posix_spawnp("missing", ["name"], None),
    lambda: os.kill(0, 0),
    lambda: os.killpg(0, 0),
    lambda: signal.pthread_kill(1, 0),
    lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    lambda: resource.prlimit(0, resource.RLIMIT_CORE),
    lambda: time.sleep(0.5),
    lambda: _thread.start_new_thread(len, ("",), {}),
    lambda: _thread.start_joinable_thread(globals, daemon=False),
    _socket.socket,
    lambda: connection.bind(address),
    lambda: connection.connect(address),
    lambda: connection.connect_ex(address),
    lambda: connection.sendto(b"", address),
    lambda: connection.sendmsg([b""]),
    lambda: connection.sendmsg([b""], [], 0, address),
    lambda: _socket.getaddrinfo("127.0.0.1", 9),
    lambda: _socket.getnameinfo(address, 3),
    lambda: _socket.gethostbyname("127.0.0.1"),
    lambda: _socket.gethostbyname_ex("127.0.0.1"),
    lambda: _socket.gethostbyaddr("127.0.0.1"),
    lambda: _socket.getservbyname("http"),
    lambda: _socket.getservbyport(80, "tcp"),
    _socket.gethostname,
    # Too long for the system to accept, should the hook not be called.
    lambda: _socket.sethostname(b"n" * 70),
    lambda: syslog.openlog("name"),
    lambda: syslog.setlogmask(0),
    syslog.closelog,
]:
    is_refusing = True
    try:
        print("allowed", attempt())
    except Refused as refusal:
        print(*refusal.args)
    is_refusing = False
connection.close()
