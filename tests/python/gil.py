"""Two threads compete for the GIL, while a third waits for a lock of the program's own."""

import threading
import time


def compete():
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def await_lock():
    with lock:
        pass


lock = threading.Lock()
with lock:
    threading.Thread(target=await_lock).start()
    rivals = [threading.Thread(target=compete) for _ in range(2)]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
