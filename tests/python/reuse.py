"""Makes one function after another, runs each for a few milliseconds, and frees it, so that the next takes its
memory. The even ones are called from `even`, and the odd ones from `odd`."""

import sys
import time

SOURCE = "def made_{:04}():\n    for _ in range(100_000):\n        pass\n"


def make(number):
    names = {}
    exec(compile(SOURCE.format(number), f"file_{number:04}.py", "exec"), names)
    return names.pop(f"made_{number:04}")


def even(number):
    make(number)()


def odd(number):
    make(number)()


end = time.thread_time() + float(sys.argv[1])
count = 0
while time.thread_time() < end:
    (odd if count % 2 else even)(count)
    count += 1
