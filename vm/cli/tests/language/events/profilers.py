import cProfile
import sys
import threading


def countdown(number):
    return countdown(number - 1) if number else sorted([2, 1])


with cProfile.Profile() as profile:
    countdown(3)
    [].append(countdown(0))
profile.create_stats()
for (_, _, name), (outermost, calls, _, _, callers) in sorted(profile.stats.items()):
    print(name, outermost, calls, sorted((caller[2], row[0]) for caller, row in callers.items()))


def worker():
    started.release()
    proceed.acquire()
    countdown(0)


started, proceed, names = threading.Semaphore(0), threading.Lock(), []
proceed.acquire()
thread = threading.Thread(target=worker)
thread.start()
started.acquire()
frame = sys._current_frames()[thread.ident]
while frame.f_code is not worker.__code__:
    frame = frame.f_back
threading.settrace_all_threads(lambda frame, *_: names.append(frame.f_code.co_name))
proceed.release()
thread.join()
threading.settrace_all_threads(None)
print(frame.f_code.co_name, "countdown" in names)
