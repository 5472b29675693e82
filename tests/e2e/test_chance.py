"""The bounds that the other tests use, against exact arithmetic."""

import math
from fractions import Fraction

import pytest

import chance


def binomial_chance(tenths, trials, hits):
    ways = sum(math.comb(trials, hit) * tenths**hit * (10 - tenths)**(trials - hit) for hit in hits)
    return Fraction(ways, 10**trials)


@pytest.mark.parametrize("tenths, trials", [(6, 1000), (1, 300), (5, 40)])
def test_a_share_has_the_narrowest_bound_that_keeps_its_risk(tenths, trials):
    bound = chance.share(tenths / 10, trials) * trials
    low, high = round(bound.low), round(bound.high)
    for cut, one_more in ((range(low), range(low + 1)), (range(high + 1, trials + 1), range(high, trials + 1))):
        assert binomial_chance(tenths, trials, cut) <= chance.RISK / 2 < binomial_chance(tenths, trials, one_more)


def test_a_count_of_rare_events_is_a_share_of_very_many():
    counted, shared = chance.count(20), chance.share(20 / 100_000, 100_000) * 100_000
    assert (counted.low, counted.high) == pytest.approx((shared.low, shared.high))


def test_a_bound_refuses_what_lies_outside_it():
    bound = chance.at_least(0.999, 4000)
    assert [share == bound for share in (1, 0.997, 0.995, None, math.nan)] == [True, True, False, False, False]
