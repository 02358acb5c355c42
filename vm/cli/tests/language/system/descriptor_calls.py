import os
import tempfile
import time

with tempfile.TemporaryFile(buffering=0) as file:
    fd, first, second = file.fileno(), bytearray(2), bytearray(9)
    print(os.pwritev(fd, [b"abc", b"def"], 2), file.tell())
    print(os.preadv(fd, [first, second], 3), first, second, file.tell())
    read, write = os.pipe()
    print(os.splice(fd, write, 3, offset_src=5), os.read(read, 9), file.tell())

timer = os.timerfd_create(time.CLOCK_MONOTONIC)
print(os.get_inheritable(timer), os.timerfd_settime(timer, initial=500, interval=2.5))
print(400 < os.timerfd_gettime(timer)[0] <= 500, os.timerfd_gettime_ns(timer)[1])
print(os.timerfd_settime_ns(timer, initial=1)[1], os.read(timer, 8).count(1))

controller = os.posix_openpt(os.O_RDWR | os.O_NOCTTY)
os.grantpt(controller)
os.unlockpt(controller)
terminal = os.open(os.ptsname(controller), os.O_RDWR | os.O_NOCTTY)
print(os.write(terminal, b"hi"), os.read(controller, 9), os.get_inheritable(controller))

for attempt in [
    lambda: os.timerfd_settime(timer, initial=-0.1),
    lambda: os.ptsname(read),
    lambda: os.setns(read),
    lambda: os.unshare(-1),
    lambda: time.clock_settime(time.CLOCK_MONOTONIC, 0),
]:
    try:
        attempt()
    except OSError as error:
        print(error.errno > 0)
