"""The collector's threads under ThreadSanitizer."""

import subprocess

import pytest

from sepia_cli import ROOT, TIMEOUT, WORKLOADS, Result

BUILT = ROOT / "build/tests"
WATCHED = BUILT / "sepia-tsan"


def run_watched(sepia, *command):
    # GCC 12's ThreadSanitizer cannot place its memory under the address randomization of newer kernels.
    done = subprocess.run(["setarch", "-R", *map(str, command)], cwd=sepia.directory, capture_output=True, text=True,
                          timeout=TIMEOUT)
    assert "ThreadSanitizer" not in done.stderr and done.returncode == 0, done.stderr[:6000] + done.stdout[-2000:]


FORKS = ["sh", "-c", f"'{WORKLOADS}/many' threads 100 & '{WORKLOADS}/many' processes 200; wait"]
PHASES = [WORKLOADS / "waits", "phases"]
# The second is out of the agent's reach.
MIXED = ["sh", "-c", f"'{WORKLOADS}/lifetimes' threads 3 0.2 & '{WORKLOADS}/shares-bfd-static' 0.5; wait"]
PERF = ["--backend", "perf"]
TIMER = ["--backend", "timer"]
COLLECTIONS = {
    "forks": ("auto", ["hotspots", *PERF, "-F", 4000], FORKS),
    "continuous": ("auto", ["hotspots", "--continuous", "--interval", 0.2, "-F", 1000], PHASES),
    "threading": ("auto", ["threading", *PERF], [WORKLOADS / "waits", "pingpong", 30_000]),
    "threading, on BPF as root": ("auto", ["threading"], PHASES),
    "agent": ("agent", ["hotspots", *TIMER], PHASES),
    "ptrace": ("ptrace", ["hotspots", *TIMER], PHASES),
    "agent, missing one": ("agent", ["hotspots", *TIMER], MIXED),
    "timer, threading": ("auto", ["threading", *TIMER], PHASES),
    "timer, changing its rate": ("auto", ["hotspots", *TIMER, "--resume-after", 0.1, "--continuous", "--interval", 0.2,
                                          "-F", 250, "--cpu-budget", 0.01], MIXED),
}


@pytest.mark.parametrize("mechanism, options, command", COLLECTIONS.values(), ids=COLLECTIONS)
def test_a_collection_has_no_race(sepia, mechanism, options, command):
    run_watched(sepia, "env", f"SEPIA_TIMER={mechanism}", WATCHED, "collect", *options, "-q", "-r", "result", "--",
                *command)
    assert Result(sepia, "result").summary()["samples"] > (0 if "--cpu-budget" in options else 50)


def test_finalizing_many_modules_at_once_has_no_race(sepia):
    for name in ("lines-dwarf4", "lines-dwarf5", "shares-debug-frame"):
        subprocess.run(["objcopy", "--only-keep-debug", WORKLOADS / name, sepia.directory / f"{name}.symbols"],
                       check=True)
        subprocess.run(["strip", "-o", sepia.directory / name, WORKLOADS / name], check=True)
    result = sepia.collect("sh", "-c", "./lines-dwarf4 0.2; ./lines-dwarf5 0.2; ./shares-debug-frame 0.2")
    assert not result.stacks().through("sixty")
    run_watched(sepia, WATCHED, "finalize", "-r", "result", "--search-dir", ".")
    assert result.stacks().through("sixty") and result.stacks().through("main")


def test_unwinding_on_several_threads_has_no_race(sepia):
    run_watched(sepia, BUILT / "replay-tsan", "--gtest_filter=*FourThreads*")
