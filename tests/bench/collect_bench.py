#!/usr/bin/python3
"""Collection beside perf, on Debian's own programs. Run scripts/test once first; it also needs linux-perf.

Usage: tests/bench/collect_bench.py [stacks|perf_stacks|unwind|memory|continuous]...
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "e2e"))

from real_programs import PROGRAMS  # noqa: E402

SEPIA = str(ROOT / "build" / "bin" / "sepia")
WORKLOADS = ROOT / "build" / "tests" / "workloads"
PERF_RECORD = ["perf", "record", "-q", "--no-buildid-cache", "-m", "16M", "-o", "perf.data"]
# perf often stops just above main, which is counted in its favour.
ROOTS = {"_start", "main", "__libc_start_call_main", "_dl_start", "_dl_start_user"}


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True,
                          errors="replace", timeout=1200).stdout


def collect(*arguments: object) -> str:
    result = tempfile.mkdtemp(dir=".")
    output_of(SEPIA, "collect", "hotspots", "-q", "-r", result, *arguments)
    return result


def summary(result: str) -> dict:
    return json.loads(output_of(SEPIA, "report", "summary", "-r", result, "--format", "json"))


def repeated(command: list[str], times: int) -> list[str]:
    return ["sh", "-c", f'for run in $(seq {times}); do "$@"; done', "sh", *command]


def stacks() -> None:
    """The share of stacks that reach their root, at default settings, over 10,000 samples or more."""
    for name, prepare in PROGRAMS.items():
        command = prepare(Path.cwd())
        once = summary(collect("--", *command))["samples"]
        found = summary(collect("--", *repeated(command, 1 + 11_000 // once)))
        print(f"{name}: {found['complete_stacks']:.2%} of {found['samples']} complete, {found['lost_samples']} lost")


def perf_stacks() -> None:
    """The same for g++ under perf's longest stack copy."""
    output_of(*PERF_RECORD, "-F", "1000", "--call-graph", "dwarf,65528", "--", *PROGRAMS["g++"](Path.cwd()))
    samples = output_of("perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", "4096", "-F", "ip,sym")
    samples = [sample for sample in samples.split("\n\n") if sample.strip()]
    whole = sum(not ROOTS.isdisjoint(sample.split()) for sample in samples)
    print(f"g++ under perf's 64 KiB mode: {whole / len(samples):.2%} of {len(samples)} complete")


def unwind() -> None:
    """Sepia's unwinder beside libdwfl, on the same samples of g++."""
    print(output_of(ROOT / "build" / "tests" / "unwind_bench", *PROGRAMS["g++"](Path.cwd())), end="")


def memory() -> None:
    """The collector's peak resident memory while collecting, as the run grows ten times longer."""
    for times in (2, 20):
        script = ['"$@"; grep VmHWM /proc/$PPID/status', "sh", *repeated(PROGRAMS["python3"](Path.cwd()), times)]
        peak = output_of(SEPIA, "collect", "hotspots", "-q", "--", "sh", "-c", *script).split()[1]
        print(f"{times} runs of python3: {int(peak) / 1024:.1f} MiB")


def continuous() -> None:
    """--continuous: its cost at the defaults; its memory and descriptors across rotations and short processes."""
    found = summary(collect("--continuous", "--", WORKLOADS / "shares-bfd-pie", 65))
    print(f"the collector took {found['collector_cpu_seconds'] / found['cpu_seconds']:.2%} of the target's CPU time")
    script = ("for round in $(seq 10); do for run in $(seq 10000); do /bin/true; done;"
              "echo $((round * 10000)) processes, $(ls result | wc -l) intervals:"
              " $(grep VmRSS /proc/$PPID/status), $(ls /proc/$PPID/fd | wc -l) descriptors; done")
    print(output_of(SEPIA, "collect", "hotspots", "-q", "-r", "result", "--continuous", "--interval", 0.5,
                    "--cpu-budget", 100, "--", "sh", "-c", script), end="")


if __name__ == "__main__":
    benchmarks = {run.__name__: run for run in (stacks, perf_stacks, unwind, memory, continuous)}
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for chosen in sys.argv[1:] or benchmarks:
            print(f"== {benchmarks[chosen].__doc__}", flush=True)
            benchmarks[chosen]()
