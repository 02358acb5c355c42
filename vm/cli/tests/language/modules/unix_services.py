import array
import fcntl
import grp
import locale
import os
import pwd
import select
import signal
import socket
import sys
import tempfile
import termios
import threading
import tracemalloc
import tty
import warnings

main, terminal = os.openpty()
tty.setraw(terminal)
termios.tcsetwinsize(terminal, (30, 90))
mode = termios.tcgetattr(terminal)
print(mode[tty.LFLAG] & termios.ECHO, mode[tty.CC][termios.VMIN], os.get_terminal_size(terminal))
print(array.array("H", fcntl.ioctl(main, termios.TIOCGWINSZ, bytes(8))))

reader, writer = os.pipe()
with select.epoll() as epoll:
    epoll.register(reader, select.EPOLLIN)
    print(epoll.poll(0), os.writev(writer, [b"ab", b"cde"]), epoll.poll(5) == [(reader, 1)])
waiting = array.array("i", [0])
print(fcntl.ioctl(reader, termios.FIONREAD, waiting), waiting)

left, right = socket.socketpair()
with left, right:
    socket.send_fds(left, [b"take ", b"this"], [reader])
    text, [copy], _, _ = socket.recv_fds(right, 20, 1)
    parts = [bytearray(1), bytearray(9)]
    print(text, os.readv(copy, parts), parts)

    file, path = tempfile.mkstemp()
    os.remove(path)
    os.write(file, b"0123456789")
    print(os.sendfile(left.fileno(), file, 3, 4), right.recv(9))

child = os.fork()
if child == 0:
    os._exit(3)
print(os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT).si_status, os.wait4(child, 0)[1])

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print(signal.sigtimedwait([signal.SIGUSR1], 0))
sender = threading.Thread(target=signal.pthread_kill, args=(threading.get_ident(), signal.SIGUSR1))
sender.start()
print(signal.sigwaitinfo([signal.SIGUSR1]).si_pid == os.getpid())

release = threading.Event()
waiter = threading.Thread(target=release.wait)
waiter.start()
sys.stdout.flush()
with warnings.catch_warnings(record=True, action="always") as caught:
    if os.fork() == 0:
        waiter.join()
        os._exit(waiter.is_alive())
print(os.wait()[1], [warning.category for warning in caught])
release.set()

print(grp.getgrgid(0).gr_name, pwd.getpwuid(0) in pwd.getpwall(), os.getresuid()[0] == os.getuid())
print(0 < len(os.sched_getaffinity(0)) <= os.cpu_count(), os.pathconf("/", "PC_PATH_MAX"))
print(locale.setlocale(locale.LC_ALL, "C"), locale.nl_langinfo(locale.MON_2), locale.localeconv()["grouping"])
try:
    locale.setlocale(locale.LC_ALL, "no_SUCH")
except locale.Error as error:
    print(repr(error))
print(tracemalloc.is_tracing(), tracemalloc.get_object_traceback(parts))
