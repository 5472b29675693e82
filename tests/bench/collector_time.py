"""The collector's own CPU time on each backend, with its cache warm and cold; and the wait for a first report."""

import shutil
import subprocess
from pathlib import Path

from collecting import SEPIA_COLLECT, SEPIA_REPORT, TOOLS, WORK, clear_results, profile, repeats_for
from measure import MIB, Row, at_most, run, spread, summary, versus

LIMITS = {"bpf": 1, "perf": 2}
TOOLS_BY_CACHE = {
    f"{backend}, {cache}": (["sh", "-c", f'SEPIA_CACHE=$PWD/cache-{cache} exec "$@"', "sh", *SEPIA_COLLECT,
                             "--backend", backend, "--"], [], "result")
    for backend in LIMITS for cache in ("warm", "cold")}
FLAT_PERF = (TOOLS["perf"][0], ["perf", "report", "--stdio", "--no-children", "-g", "none"], "perf.data")


def collector(rounds: int, seconds: float) -> list[Row]:
    """The collector's own CPU time on g++, python3, sqlite3, xz and a parallel build, by backend and cache."""
    tools = {**TOOLS_BY_CACHE, "perf record": (TOOLS["perf"][0], [], "perf.data")}
    rows = []
    for name, prepare in WORK.items():
        command = prepare(Path.cwd())
        repeats = repeats_for(command, seconds)
        profile(tools["bpf, warm"], command, 1)
        shares: dict[str, list[float]] = {tool: [] for tool in tools}
        for _ in range(rounds):
            for tool, steps in tools.items():
                shutil.rmtree("cache-cold", ignore_errors=True)
                outcome = profile(steps, command, repeats)
                shares[tool].append(100 * (outcome.collecting_cpu / outcome.target_cpu - 1))
        rows += [at_most(f"{name}: the collector's CPU time on {backend}", shares[f"{backend}, warm"], "%", limit,
                         spread(shares["perf record"], "%"), f"cache cold {spread(shares[f'{backend}, cold'], '%')}")
                 for backend, limit in LIMITS.items()]
    return rows


def first_report(rounds: int, _seconds: float) -> list[Row]:
    """From the exit of one run of g++ to a printed report, against perf's cheapest flat one."""
    command = WORK["g++"](Path.cwd())
    ours = ([*SEPIA_COLLECT, "--"], SEPIA_REPORT, "result")
    turns = [[profile(tool, command, 1).exit_to_report for tool in (ours, FLAT_PERF)] for _ in range(rounds + 1)]
    our_waits, their_waits = zip(*turns[1:])
    return [versus("From the exit of one g++ run to a printed report", list(our_waits), list(their_waits), " s", 20)]


def always_on(_rounds: int, _seconds: float) -> list[Row]:
    """Two minutes of --continuous --system-wide at its defaults, while g++ and python3 keep two CPUs busy."""
    load = [subprocess.Popen(["timeout", "122", "sh", "-c", 'while :; do "$@"; done', "sh", *WORK[name](Path.cwd())])
            for name in ("g++", "python3")]
    clear_results()
    cost = run(*SEPIA_COLLECT, "--continuous", "--system-wide", "--duration", 120)
    for process in load:
        process.wait()
    minutes = [summary(str(part)) for part in sorted(Path("result").glob("*.db"))]
    return [*(at_most(f"Always on, on {found['backend']}: of the machine's CPU time, in the {which} minute",
                      [100 * found["collector_cpu_seconds"] / found["cpu_seconds"]], "%", 0.2)
              for which, found in zip(("first", "second"), minutes)),
            at_most("Always on: peak memory", [cost.peak_bytes / MIB], " MiB", 50)]


BENCHMARKS = (collector, first_report, always_on)
