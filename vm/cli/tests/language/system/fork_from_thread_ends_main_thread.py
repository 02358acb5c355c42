import os
import threading
import warnings

warnings.simplefilter("ignore", DeprecationWarning)
main = threading.current_thread()


def fork():
    if (child := os.fork()) == 0:
        main.join(5)
        os._exit(main.is_alive())
    print(os.waitpid(child, 0)[1], main.is_alive())


worker = threading.Thread(target=fork)
worker.start()
worker.join()
