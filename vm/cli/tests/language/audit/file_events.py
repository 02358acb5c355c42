import fcntl
import io
import mmap
import os
import sys
import tempfile

folder = tempfile.mkdtemp()
os.chdir(folder)
names = {}
refused = set()


def hook(event, arguments):
    if event in refused:
        raise RuntimeError(event)
    if names and event.startswith(("open", "os.", "fcntl.", "mmap.")):
        first = arguments[0]
        print(event, names.get(first, first), arguments[1:])


fd = os.open("data", os.O_RDWR | os.O_CREAT)
sys.addaudithook(hook)
names.update({fd: "fd", folder: "folder"})

open("a", "wb").close()
open("a", "r+t").close()
io.FileIO("a", "rb").close()
open(fd, "ab", closefd=False).close()
os.close(os.open(b"a", os.O_RDONLY))
os.mkdir("sub", 0o700)
os.rename("a", "b")
os.replace("b", "a")
os.link("a", "hard")
os.symlink("a", "soft")
os.chmod("a", 0o600)
os.fchmod(fd, 0o600)
os.chown("a", -1, -1)
os.lchown("a", -1, -1)
os.fchown(fd, -1, -1)
os.utime("a", (1, 2))
os.utime("a", ns=(3, 4))
os.truncate("a", 1)
os.ftruncate(fd, 8)
os.lockf(fd, os.F_ULOCK, 0)
os.listdir()
os.scandir("sub").close()
os.rmdir("sub")
os.putenv("AUDITED", "yes")
os.unsetenv("AUDITED")
fcntl.fcntl(fd, fcntl.F_GETFD)
fcntl.flock(fd, fcntl.LOCK_UN)
fcntl.lockf(fd, fcntl.LOCK_UN, 4)
mmap.mmap(fd, 4, access=mmap.ACCESS_READ).close()
for call in (os.getxattr, os.removexattr, lambda *given: os.setxattr(*given, b"v")):
    try:
        call("missing", "user.name")
    except OSError:
        pass

refused.update(["os.remove", "open"])
for attempt in (lambda: os.remove("a"), lambda: os.unlink("a"), lambda: open("a", "w")):
    try:
        attempt()
    except RuntimeError as error:
        print("refused", error, os.stat("a").st_size)

names.clear()
refused.clear()
for name in os.listdir():
    os.remove(name)
os.rmdir(folder)
