"""Each of many threads gets its turn, through a barrier and from one lock."""
import threading

threading.stack_size(256 << 10)
barrier, lock, turns = threading.Barrier(60), threading.Lock(), []


def work(number):
    for _ in range(3):
        barrier.wait()
        with lock:
            turns.append(number)


threads = [threading.Thread(target=work, args=[number]) for number in range(60)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sorted(turns) == sorted([*range(60)] * 3))
