"""Debian's own programs, stripped and without frame pointers, at default settings."""

import json
import subprocess

import pytest

import chance
from real_programs import PROGRAMS, compiler
from sepia_cli import ROOT, TIMEOUT, Stacks

PROMISED = 0.999  # In the README.
SAMPLES = 5000  # With these, the bound is 99.66%.


@pytest.mark.parametrize("command", PROGRAMS.values(), ids=PROGRAMS)
def test_stacks_reach_the_root(ordinary_user, command):
    words = command(ordinary_user.directory)
    stacks, samples, complete = Stacks(), 0, 0
    while samples < SAMPLES:
        result = ordinary_user.collect(*words, result=f"after{samples}")
        summary = result.summary()
        samples += summary["samples"]
        complete += summary["samples"] * summary["complete_stacks"]
        stacks.update(result.stacks("--weight", "samples"))
    cut = Stacks({stack: count for stack, count in stacks.items() if stack.startswith("[truncated]")})
    assert complete / samples == chance.at_least(PROMISED, samples), cut
    roots = r"_start|_dl_start_user|_*clone3?|(?:libc|ld-linux)[^;]*\+0x\w+"
    assert stacks.share(roots) == chance.at_least(PROMISED, samples), cut
    assert not stacks.through("[unknown]")


def test_the_unwinder_finds_the_frames_that_libdwfl_does(sepia):
    output = subprocess.run([ROOT / "build/tests/unwind_bench", *compiler(sepia.directory)],
                            cwd=sepia.directory, capture_output=True, check=True, timeout=TIMEOUT).stdout
    found = json.loads(output)
    assert found["different"] == 0
    # The rest are stacks that one of the two gives up on.
    assert found["samples"] > 300 and found["same"] / found["samples"] == chance.at_least(0.995, found["samples"])
