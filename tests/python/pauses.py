"""Reads the clock under so many different functions, and prints the median of its gaps in microseconds."""

import statistics
import sys
import time


def level_0():
    gaps = []
    clock = time.perf_counter_ns
    last = clock()
    while len(gaps) < 1500:
        now = clock()
        if now - last > 2000:
            gaps.append(now - last)
            now = clock()
        last = now
    print("pause", statistics.median(gaps) / 1000)


depth = int(sys.argv[1])
for level in range(1, depth):
    exec(f"def level_{level}(): level_{level - 1}()")
globals()[f"level_{depth - 1}"]()
