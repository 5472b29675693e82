"""The 60/30/10 program in other languages and builds, and in step with the sampling rate."""

import re
import sys

import pytest

import chance
from sepia_cli import ROOT

sys.path.append(str(ROOT / "tests/accuracy"))

from programs import ANSWER, KNOWN_ANSWERS, Missing, remove_perf_maps, shares_of  # noqa: E402


@pytest.mark.parametrize("name", KNOWN_ANSWERS)
def test_the_shares_are_found_on_complete_stacks(sepia, name):
    try:
        command = KNOWN_ANSWERS[name](sepia.directory, 2)
    except Missing as reason:
        pytest.skip(str(reason))
    result = sepia.collect(*command)
    remove_perf_maps(sepia.directory)
    stacks, summary = result.stacks(), result.summary()
    in_the_three = sum(count for stack, count in stacks.items() if re.search("sixty|thirty|call_ten|;ten", stack))
    samples = in_the_three / result.counts_per_sample
    assert shares_of(stacks) == [chance.share(percent / 100, samples) * 100 for percent in ANSWER.values()], stacks
    # A runtime's start and its own threads take a few samples on stacks that have no root.
    assert summary["complete_stacks"] == chance.at_least(0.99, summary["samples"])
