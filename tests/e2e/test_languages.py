"""The 60/30/10 program in other languages and builds, and in step with the sampling rate."""

import sys

import pytest

from sepia_cli import ROOT

sys.path.append(str(ROOT / "tests/accuracy"))

from programs import ANSWER, KNOWN_ANSWERS, Missing, remove_perf_maps, shares_of  # noqa: E402


@pytest.mark.parametrize("name", KNOWN_ANSWERS)
def test_the_shares_are_found_on_complete_stacks(sepia, name):
    try:
        command = KNOWN_ANSWERS[name](sepia.directory, 1.5)
    except Missing as reason:
        pytest.skip(str(reason))
    result = sepia.collect(*command)
    remove_perf_maps(sepia.directory)
    assert shares_of(result.stacks()) == pytest.approx(list(ANSWER.values()), abs=5), result.stacks()
    assert result.summary()["complete_stacks"] > 0.97
