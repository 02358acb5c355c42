import os
import pickle
import select
import signal
import socket
import stat
import subprocess
import tempfile
import time

moment = time.gmtime(951782400)
print(moment, time.asctime(moment), ascii(time.strftime("%j \u20ac %b", moment)), pickle.loads(pickle.dumps(moment)).tm_gmtoff)

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.close(os.open(b"\xff", os.O_CREAT, 0o600))
    os.utime("\udcff", ns=(1, 1_500_000_000))
    os.symlink("\udcff", "link")
    status = os.stat("link")
    print(stat.filemode(status.st_mode), status.st_mtime, status[stat.ST_MTIME], os.readlink(b"link"))
    try:
        os.rename("absent", "other")
    except FileNotFoundError as error:
        print(error)
    os.chdir("/")

signal.signal(signal.SIGUSR1, lambda number, frame: print("handled", signal.Signals(number).name))
signal.raise_signal(signal.SIGUSR1)

left, right = socket.socketpair()
with left, right:
    print(select.select([left], [right], [], 0) == ([], [right], []))
    right.sendall(b"ping")
    print(left.recv(10))
    left.settimeout(0.01)
    try:
        left.recv(1)
    except TimeoutError as error:
        print(error)

print(subprocess.run(["sh", "-c", "cat; exit 3"], input=b"echoed", capture_output=True))
