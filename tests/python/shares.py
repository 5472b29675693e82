"""Spends 60, 30 and 10% of its time in three functions, and prints the shares that its own clock saw."""

import sys
import time


def sixty(rounds):
    for _ in range(6 * rounds):
        pass


def thirty(rounds):
    for _ in range(3 * rounds):
        pass


class Worker:
    def ten(self, rounds):
        for _ in range(rounds):
            pass


def main(seconds):
    spent = {sixty: 0, thirty: 0, Worker().ten: 0}
    rounds = 20_000
    while sum(spent.values()) < seconds:
        rounds = 20_000 + rounds * 7 % 19_997  # So that it keeps in step with no clock.
        for function in spent:
            start = time.thread_time()
            function(rounds)
            spent[function] += time.thread_time() - start
    for function, own in spent.items():
        print(function.__name__, own / sum(spent.values()))


if __name__ == "__main__":
    main(float(sys.argv[1]))
