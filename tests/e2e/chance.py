"""Bounds for figures that sampling makes uncertain. Compare a figure with one by ==.

A correct figure falls outside a bound less than once in 100,000 runs, so a test may use ten. An `allowance` is for
error that more samples would not shrink, and its caller says where that comes from.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import NormalDist

RISK = 1e-5

# A hypervisor can hold a virtual CPU, as to give it a page, without calling that time stolen. The thread is charged
# for it, and no sample is taken.
LONGEST_UNREPORTED_STALL = 0.02
# Start-up, a loop's last round, and such stalls when they are short and many.
CLOCKS_DISAGREE_BY = 0.05
# Now and then a busy host delivers timer interrupts milliseconds late, and the kernel skips the samples that fell
# due meanwhile. One such spell was seen to cost 80 ms.
MOST_SKIPPED = 0.12


@dataclass(frozen=True, eq=False)
class Between:
    low: float
    high: float

    def __eq__(self, figure: object) -> bool:
        return isinstance(figure, int | float) and self.low <= figure <= self.high

    def __mul__(self, factor: float) -> "Between":
        return Between(self.low * factor, self.high * factor)

    def __truediv__(self, divisor: float) -> "Between":
        return Between(self.low / divisor, self.high / divisor)

    def widened(self, allowance: float) -> "Between":
        return Between(self.low - allowance, self.high + allowance)

    def __repr__(self) -> str:
        return f"between {self.low:.5g} and {self.high:.5g}"


def without_tails(log_chance: Callable[[int], float], outcomes: range, risk: float) -> Between:
    """The outcomes that remain when up to `risk` is cut from each end."""
    def first_kept(ordered: range) -> int:
        tails = accumulate(math.exp(log_chance(outcome)) for outcome in ordered)
        return next(outcome for outcome, tail in zip(ordered, tails) if tail > risk)

    return Between(first_kept(outcomes), first_kept(outcomes[::-1]))


def binomial(chance: float, samples: float, risk: float) -> Between:
    trials = round(samples)
    assert trials > 0, "there are no samples"

    def log_chance(hits: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(hits + 1) - math.lgamma(trials - hits + 1)
        return ways + hits * math.log(chance) + (trials - hits) * math.log1p(-chance)

    return without_tails(log_chance, range(trials + 1), risk) / trials


def share(expected: float, samples: float, allowance: float = 0) -> Between:
    """The share of `samples` that falls in code with the `expected` share of the time."""
    return binomial(expected, samples, RISK / 2).widened(allowance)


def at_least(true_share: float, samples: float) -> Between:
    return Between(binomial(true_share, samples, RISK).low - 1e-9, 1)


def at_most(true_share: float, samples: float) -> Between:
    return Between(0, binomial(true_share, samples, RISK).high + 1e-9)


def count(expected: float, allowance: float = 0) -> Between:
    """The number of samples that come independently of each other."""
    def log_chance(hits: int) -> float:
        return hits * math.log(expected) - expected - math.lgamma(hits + 1)

    return without_tails(log_chance, range(int(2 * expected) + 50), RISK / 2).widened(allowance)


def deviations(figures: int = 1) -> float:
    """How many standard deviations none of so many normal figures passes."""
    return NormalDist().inv_cdf(1 - RISK / 2 / figures)


def cpu_time(seconds: float, gap: float, stolen: float, stretches: int = 1, is_irregular: bool = False) -> Between:
    """The time found in work that took `seconds` by its CPU clock, with a sample after every `gap` of them.

    A regular clock is off by under one gap in each unbroken stretch of the work, and Hoeffding's inequality bounds
    the sum of those errors. Irregular samples leave the end of a stretch unseen for an exponential time. Time that is
    `stolen` by the hypervisor may be sampled, though no CPU clock has it.
    """
    rarity = math.log(2 / RISK)
    error = gap * min(stretches, math.sqrt(stretches * rarity / 2))
    unseen = gap * rarity if is_irregular else 0
    systematic = LONGEST_UNREPORTED_STALL + CLOCKS_DISAGREE_BY * seconds
    return Between(seconds - error - unseen, seconds + error + stolen).widened(systematic)


def stolen_seconds() -> float:
    """What the hypervisor has taken from all CPUs since the boot."""
    return int(Path("/proc/stat").read_text().split(maxsplit=9)[8]) / 100
