# Ctrl-C reaches any loop, recursion or generator.
import signal


def spin_while():
    while True:
        pass


def spin_for():
    for _ in range(10**15):
        pass


def spin_calls(depth=100):
    return depth and spin_calls(depth - 1) + spin_calls(depth - 1)


def inner():
    while True:
        yield 1


def outer():
    yield from inner()


def spin_generator():
    for _ in outer():
        pass


signal.signal(signal.SIGALRM, signal.default_int_handler)
for spin in spin_while, spin_for, spin_calls, spin_generator:
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        spin()
    except KeyboardInterrupt:
        print("stopped", spin.__name__)
