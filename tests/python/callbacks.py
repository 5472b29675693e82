"""Reaches `burn` in each way that the arguments name, for so many seconds each."""

import asyncio
import ctypes
import multiprocessing
import subprocess
import sys
import threading
import time

SECONDS = float(sys.argv[1])


def burn():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for _ in range(10_000):
            pass
    return 0


def key(_):
    return burn()


def by_sorted():
    sorted([1], key=key)


def compare(*_):
    return burn()


def by_ctypes():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def inner_generator():
    yield burn()


def outer_generator():
    yield from inner_generator()


def by_generator():
    for _ in outer_generator():
        pass


async def inner_coroutine():
    await asyncio.sleep(0)
    burn()


async def outer_coroutine():
    await inner_coroutine()


def by_coroutine():
    asyncio.run(outer_coroutine())


class Größe:
    def __init__(self, burns):
        if burns:
            计算()


def 计算():
    burn()


def by_constructor():
    for count in range(1000):  # Until the call is specialised.
        Größe(count == 999)


def in_thread():
    burn()


def by_thread():
    """The newest threads come first in the interpreter's list, so this one is far down."""
    go, done = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and in_thread())
    thread.start()
    for _ in range(20):
        threading.Thread(target=done.wait).start()
    go.set()
    thread.join()
    done.set()


def in_fork():
    burn()


def by_fork():
    process = multiprocessing.get_context("fork").Process(target=in_fork)
    process.start()
    process.join()


def in_subprocess():
    burn()


def by_subprocess():
    subprocess.run([sys.executable, __file__, sys.argv[1], "in_subprocess"], check=True)


def descend(depth):
    return descend(depth - 1) if depth else burn()


def by_recursion():
    descend(200)


def by_endless_recursion():
    sys.setrecursionlimit(5000)
    descend(1500)


def by_sleeping():
    time.sleep(SECONDS)


for name in sys.argv[2:]:
    globals()[name]()
