"""Reads the clock under so many functions, and prints the percentage that interruptions add to its work."""

import sys
import time


def read(nanoseconds):
    clock = time.perf_counter_ns
    worked = lost = 0
    last = clock()
    while worked < nanoseconds:
        now = clock()
        gap, last = now - last, now
        if gap < 1500:
            worked += gap
        elif gap < 150_000:  # In a longer one, another thread had the CPU.
            lost += gap
    return 100 * lost / worked


def level_0():
    read(7e8)  # The collector settles meanwhile.
    print("lost", read(5e8))


depth = int(sys.argv[1])
for level in range(1, depth):
    exec(f"def level_{level}(): level_{level - 1}()")
globals()[f"level_{depth - 1}"]()
