"""Names and stacks in many languages, at a JIT's reused addresses, and in code that a loader has moved."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import chance
from sepia_cli import BACKEND, MAIN, ROOT, TIMEOUT, Result

sys.path.append(str(ROOT / "tests/accuracy"))

from chains import CHAINS, judge_chain, remove_java_map  # noqa: E402
from programs import HERE, Missing  # noqa: E402

REUSED = "[jit: reused address]"
QUICK_CHAINS = ["C++", "Fortran"]


def built(sepia, name, *flags):
    subprocess.run(["gcc", "-O2", *flags, HERE / f"{name}.c", "-o", sepia.directory / name], check=True)
    return sepia.directory / name


@pytest.mark.parametrize("name", CHAINS)
def test_a_known_chain_is_true_whole_and_readable(sepia, name):
    if name not in QUICK_CHAINS and not os.environ.get("SEPIA_SLOW_TESTS"):
        pytest.skip("it is slow to build, or needs a large package; SEPIA_SLOW_TESTS=1 runs it")
    try:
        command = CHAINS[name].make(sepia.directory, 0.4)
    except Missing as reason:
        pytest.skip(str(reason))
    stacks = sepia.collect(*command).stacks()
    remove_java_map(sepia.directory)
    verdicts = judge_chain(stacks, CHAINS[name].readable)
    assert (verdicts["false"], verdicts["readable"]) == (0, 1), stacks
    if not name.startswith("Java"):
        assert verdicts["complete"] == chance.at_least(0.99, verdicts["found"] * stacks.samples), stacks


def reusing(sepia, *arguments):
    """The result, and the milliseconds under each of the three names."""
    result = sepia.collect(built(sepia, "reused_address"), *arguments)
    Path(f"/tmp/perf-{int(result.process.stdout)}.map").unlink(missing_ok=True)
    return result, [result.stacks().through(name).total() for name in ("jit_a", "jit_b", REUSED)]


def test_a_jitdump_gives_a_reused_address_the_name_that_it_had_at_each_sample(sepia):
    result, times = reusing(sepia, "dump", "prompt")
    assert times == [result.about_ms(600), result.about_ms(200), 0]


def test_a_perf_map_gives_a_reused_address_no_name_but_the_true_one(sepia):
    result, (first, second, undecided) = reusing(sepia, "map", "prompt")
    # How much stays undecided depends on how promptly the collector gets to look at the map.
    assert first <= result.about_ms(600).high and second <= result.about_ms(200).high
    assert first + second + undecided == result.about_ms(800)


def test_names_that_come_too_late_to_tell_apart_are_not_guessed(sepia):
    result, times = reusing(sepia, "map", "at-exit")
    assert times == [0, 0, result.about_ms(800)]
    assert "several functions at one address" in str(result.summary())


def test_a_name_that_proves_wrong_later_is_corrected_or_warned_of(sepia):
    result, times = reusing(sepia, "dump", "second-at-exit")
    is_right = times == [result.about_ms(600), result.about_ms(200), 0]  # Where the collector was far behind.
    assert is_right or "'jit_a' for 'jit_b'" in str(result.summary())


def moving(sepia, contents):
    """The program stays until the collector has seen its samples, and so has compared its code."""
    result = sepia.start(built(sepia, "moved_code", "-fno-toplevel-reorder"), contents, 0.4, stdin=subprocess.PIPE)
    result.wait_for_samples(100)
    result.process.communicate(timeout=TIMEOUT)
    assert result.process.returncode == 0
    return result


def test_code_that_is_moved_to_anonymous_memory_keeps_its_names_and_callers(sepia):
    result = moving(sepia, "copy")
    assert result.stacks().count(f"{MAIN};outer;inner") == result.about_ms(400)


def test_generated_code_at_the_address_of_a_files_code_does_not_get_its_names(sepia):
    result = moving(sepia, "other")
    assert result.stacks().through("[jit]").total() == result.about_ms(400)
    assert not result.stacks().through("inner")


def test_code_that_was_moved_before_attaching_is_recognized_too(sepia):
    program = built(sepia, "moved_code", "-fno-toplevel-reorder")
    with subprocess.Popen([program, "copy", str(TIMEOUT)], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        try:
            assert target.stdout.readline() == b"moved\n"
            command = sepia.command("collect", "hotspots", "--backend", BACKEND, "-r", "result", "--pid", target.pid)
            collector = subprocess.Popen(command, cwd=sepia.directory, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            result = Result(sepia, "result", collector)
            result.wait_for_samples(200)
            collector.send_signal(signal.SIGINT)
            collector.communicate(timeout=TIMEOUT)
        finally:
            target.kill()
    stacks = result.stacks()
    assert stacks.share(f"{MAIN};outer;inner") == chance.at_least(0.98, stacks.samples), stacks
