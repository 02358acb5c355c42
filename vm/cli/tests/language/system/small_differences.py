"""Byte order of negative numbers, lazy positions, closed standard streams and formats of bytes."""
import socket
import subprocess
import sys

for convert in socket.htons, socket.ntohl:
    for number in -1, 1 << 40:
        try:
            convert(number)
        except (ValueError, OverflowError) as error:
            print(type(error).__name__)

code = compile("total = price * (count +\n 1)", "", "exec")
print(type(code.co_positions()).__name__, list(code.co_positions()))

ask = "import sys; print(sys.stdin is None, file=sys.stderr)"
print(subprocess.run(["sh", "-c", '"$0" -c "$1" <&-', sys.executable, ask], capture_output=True).stderr)
print(b"\xff%5b|%-4.1s|%3c|%x%%" % (b"\xe9\xe9", b"\x80z", 200, 255), b"%(\xff)s" % {b"\xff": b"1"})
print(b"abcdefg".hex(":", 3), b"abcdefg".hex(":", -3), b"ab".hex(":", 2), b"".hex(":"))
