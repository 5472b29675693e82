"""The collector's threads under ThreadSanitizer."""

import subprocess

import pytest

from sepia_cli import ROOT, TIMEOUT, WORKLOADS, Result

BUILT = ROOT / "build/tests"


def run_watched(sepia, *command):
    # GCC 12's ThreadSanitizer cannot place its memory under the address randomization of newer kernels.
    done = subprocess.run(["setarch", "-R", *map(str, command)], cwd=sepia.directory, capture_output=True, text=True,
                          timeout=TIMEOUT)
    assert "ThreadSanitizer" not in done.stderr and done.returncode == 0, done.stderr[:6000] + done.stdout[-2000:]


@pytest.mark.parametrize("options, command", [
    (["hotspots", "-F", 4000], ["sh", "-c", f"'{WORKLOADS}/many' threads 100 & '{WORKLOADS}/many' processes 200; wait"
                                ]), (["hotspots", "--backend", "timer"], [WORKLOADS / "waits", "phases"]),
    (["hotspots", "--continuous", "--interval", 0.2, "-F", 1000], [WORKLOADS / "waits", "phases"]),
    (["threading"], [WORKLOADS / "waits", "pingpong", 30_000])], ids=["forks", "timer", "continuous", "threading"])
def test_a_collection_has_no_race(sepia, options, command):
    run_watched(sepia, BUILT / "sepia-tsan", "collect", *options, "-q", "-r", "result", "--", *command)
    assert Result(sepia, "result").summary()["samples"] > 50


def test_unwinding_on_several_threads_has_no_race(sepia):
    run_watched(sepia, BUILT / "replay-tsan", "--gtest_filter=*FourThreads*")
