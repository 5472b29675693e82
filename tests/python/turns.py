"""Two functions take turns about every 20 microseconds, and each has a callee of its own in libz."""

import sys
import time
import zlib

DATA = bytes(50_000)


def divides():
    zlib.crc32(DATA)


def adds():
    zlib.adler32(DATA)


end = time.thread_time() + float(sys.argv[1])
while time.thread_time() < end:
    for _ in range(100):
        divides()
        adds()
