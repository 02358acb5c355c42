import _thread
import locale
import os
import pickle
import resource
import syslog
import threading
import time

priority = os.sched_param(sched_priority=0)
print(priority, priority.sched_priority, pickle.loads(pickle.dumps(priority)) == priority)
os.sched_setscheduler(0, os.SCHED_BATCH, priority)
os.sched_setparam(0, priority)
print(os.sched_getscheduler(0) == os.SCHED_BATCH, os.sched_getparam(0))
print(0 <= os.sched_rr_get_interval(0) < 1)

before = resource.getrlimit(resource.RLIMIT_NOFILE)
print(resource.prlimit(os.getpid(), resource.RLIMIT_NOFILE, (50, before[1])) == before)
print(resource.prlimit(0, resource.RLIMIT_NOFILE)[0])


def describe_thread():
    clock = time.pthread_getcpuclockid(threading.get_ident())
    print(_thread._get_name(), time.thread_time() <= time.clock_gettime(clock) <= time.thread_time())


thread = threading.Thread(target=describe_thread, name="a name that is too long")
thread.start()
thread.join()

print(os.sysconf("SC_CHAR_BIT"), os.confstr("CS_LFS64_CFLAGS"))
print(locale.gettext("plain"), locale.textdomain("shop"), locale.textdomain(None))
print(locale.bindtextdomain("shop", "/nowhere"), locale.bind_textdomain_codeset("shop", None))
print([locale.nl_langinfo(item) for item in (locale.ERA, locale.ALT_DIGITS)])

# The mask keeps the message out of the machine's log.
syslog.setlogmask(syslog.LOG_MASK(syslog.LOG_EMERG))
syslog.syslog(syslog.LOG_DEBUG, "%s%n")
print(syslog.setlogmask(syslog.LOG_UPTO(syslog.LOG_ERR)), syslog.setlogmask(0))
syslog.closelog()
