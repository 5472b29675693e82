"""Debian's own programs, stripped and without frame pointers, at default settings."""

import json
import subprocess

import pytest

from real_programs import PROGRAMS, compiler
from sepia_cli import ROOT, TIMEOUT


@pytest.mark.parametrize("command", PROGRAMS.values(), ids=PROGRAMS)
def test_stacks_reach_the_root(ordinary_user, command):
    result = ordinary_user.collect(*command(ordinary_user.directory))
    summary = result.summary()
    assert summary["samples"] > 300
    assert summary["complete_stacks"] >= 0.98
    stacks = result.stacks()
    assert stacks.share(r"_start|_dl_start_user|_*clone3?|(?:libc|ld-linux)[^;]*\+0x\w+") >= 0.98, stacks
    assert not stacks.through("[unknown]")


def test_the_unwinder_finds_the_frames_that_libdwfl_does(sepia):
    output = subprocess.run([ROOT / "build/tests/unwind_bench", *compiler(sepia.directory)],
                            cwd=sepia.directory, capture_output=True, check=True, timeout=TIMEOUT).stdout
    found = json.loads(output)
    assert found["different"] == 0
    assert found["same"] > 0.97 * found["samples"] > 300
