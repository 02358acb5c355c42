"""A signal that arrives just before a sleep does not wait for its end."""

import signal
import time

signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 1e-6)
    time.sleep(20)
    print("slept")
except KeyboardInterrupt:
    print("interrupted")
