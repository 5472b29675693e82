#!/usr/bin/python3
"""The timer backend's mechanisms beside gperftools and perf. Run scripts/test once first.

Usage: tests/bench/timer_bench.py [slowdown|red_zone]...
"""

import os
import statistics
import sys
import tempfile

from collect_bench import ROOT, SEPIA, collect, output_of, summary

GAPS = ROOT / "build" / "tests" / "timer_workloads" / "gaps"
ROUNDS = 5


def under_timer(mechanism: str) -> list[str]:
    return ["env", f"SEPIA_TIMER={mechanism}", SEPIA, "collect", "hotspots", "-q", "--backend", "timer", "--"]


def under_gperftools(rate: int) -> list[str]:
    return ["env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=profile", f"CPUPROFILE_FREQUENCY={rate}"]


def slowdown() -> None:
    """What a spinning thread loses: the gaps in its work, and the time that it is held stopped."""
    wrappers = {"alone": [], "agent": under_timer("agent"), "ptrace": under_timer("ptrace"),
                "gperftools, 100 Hz": under_gperftools(100), "gperftools, 250 Hz": under_gperftools(250)}
    runs: dict[str, list[list[float]]] = {name: [] for name in wrappers}
    for _ in range(ROUNDS):
        for name, wrapper in wrappers.items():
            before = sum(os.times()[2:4])
            lost, stopped, own = map(float, output_of(*wrapper, GAPS, 0.5).split())
            runs[name].append([lost, stopped, (sum(os.times()[2:4]) - before) / own - 1])
    print(f"{'':20} {'CPU time lost':>14} {'held stopped':>14} {'CPU time outside':>17}")
    for name, figures in runs.items():
        lost, stopped, outside = (statistics.median(column) for column in zip(*figures))
        print(f"{name:20} {lost:14.2%} {stopped:14.2%} {outside:17.1%}")


def red_zone() -> None:
    """Complete stacks in OpenSSL's AVX2 SHA-256, which keeps its frame's address below the stack pointer."""
    os.environ["OPENSSL_ia32cap"] = ":~0x20000000"
    for backend, mechanism in (("timer", "agent"), ("timer", "ptrace"), ("perf", "")):
        os.environ["SEPIA_TIMER"] = mechanism
        result = summary(collect("--backend", backend, "--", "openssl", "speed", "-seconds", 1, "sha256"))
        print(f"{backend:5} {mechanism:6} {result['complete_stacks']:6.1%} of {result['samples']} stacks")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (slowdown, red_zone)}
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for chosen in sys.argv[1:] or benchmarks:
            benchmarks[chosen]()
