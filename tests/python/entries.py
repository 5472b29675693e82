"""Enters and leaves the interpreter's loop as often as it can. Each function has one caller, but for `fib`."""

import sys
import time


def key(value):
    return value


def generate():
    yield from range(3000)


def sorts():
    sorted(range(3000), key=key)


def sums():
    sum(generate())


class Point:
    def __init__(self):
        self.value = 1


def constructs():
    for _ in range(1000):
        Point()


def fib(number):
    return number if number < 2 else fib(number - 1) + fib(number - 2)


def drive():
    while time.thread_time() < float(sys.argv[1]):
        sorts()
        sums()
        constructs()
        fib(15)


drive()
