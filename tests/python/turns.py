"""Two functions take turns about every 20 microseconds, and each has a native callee of its own."""

import binascii
import math
import sys
import time

DATA = bytes(8000)
NUMBERS = [0.1] * 3000


def encodes():
    binascii.b2a_qp(DATA)


def adds():
    math.fsum(NUMBERS)


end = time.thread_time() + float(sys.argv[1])
while time.thread_time() < end:
    for _ in range(100):
        encodes()
        adds()
