import multiprocessing
import operator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import shared_memory


def fill(name, lock, replies):
    memory = shared_memory.SharedMemory(name)
    memory.buf[:2] = b"hi"
    memory.close()
    replies.put(lock.acquire(timeout=0.01))


if __name__ == "__main__":
    forking = multiprocessing.get_context("fork")
    with forking.Pool(2) as pool:
        print(pool.map(operator.neg, range(4)))
    with ProcessPoolExecutor(1) as executor:
        print(multiprocessing.get_start_method(), executor.submit(pow, 2, 10).result())
        print(repr(executor.submit(divmod, 1, 0).exception()))

    memory, lock, replies = shared_memory.SharedMemory(None, True, 4), forking.RLock(), forking.Queue()
    with lock, lock:
        child = forking.Process(target=fill, args=(memory.name, lock, replies))
        child.start()
        print(replies.get(), bytes(memory.buf))
        child.join()
    memory.close()
    memory.unlink()
    for overdone in lock, forking.BoundedSemaphore(2):
        try:
            overdone.release()
        except (AssertionError, ValueError) as error:
            print(repr(error))
