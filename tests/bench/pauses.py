"""What a sample costs the target, as gaps in its own readings of the clock, with the collector on another core."""

import os
import re
import statistics

from collecting import PERF_DWARF, SEPIA_COLLECT, clear_results
from measure import BUILT_TESTS, Row, Unavailable, number, run, spread, summary, versus

RATE = 1000
# A longer gap is another program's turn, or the hypervisor's.
LONGEST_MICROSECONDS = 200
# The bare interrupt has no stack to copy, and so is the floor.
TOOLS = {"bare": [], "floor": [*SEPIA_COLLECT, "--backend", "perf", "--stacks", "none", "--"],
         "bpf": [*SEPIA_COLLECT, "--backend", "bpf", "--"], "perf backend": [*SEPIA_COLLECT, "--backend", "perf", "--"],
         "perf": [*PERF_DWARF, "-z", "--"]}
TIMED = '"$@" >gaps; times'


def measure(tool: str, kibibytes: int, seconds: float) -> tuple[float, list[float], float]:
    """The seconds that the target ran, the microseconds of each pause, and the seconds of the collector."""
    collectors_cpu, targets_cpu = sorted(os.sched_getaffinity(0))[-2:]
    clear_results()
    cost = run("taskset", "-c", collectors_cpu, *TOOLS[tool], "taskset", "-c", targets_cpu, "env", "LC_ALL=C", "bash",
               "-c", TIMED, "bash", BUILT_TESTS / "workloads/deep-stacks", "pauses", seconds, kibibytes)
    ran = sum(60 * int(minutes) + float(rest) for minutes, rest in re.findall(r"(\d+)m([\d.]+)s", cost.output))
    with open("gaps") as gaps:
        return ran, [gap for gap in map(float, gaps) if gap < LONGEST_MICROSECONDS], cost.cpu - ran


def typical_pause(kibibytes: int, rounds: int) -> Row:
    """An interrupt's own cost drifts by more than a copy takes, so this compares many brief runs, turn by turn."""
    medians: dict[str, list[float]] = {tool: [] for tool in TOOLS if tool != "bare"}
    for _ in range(5 * rounds):
        for tool, found in medians.items():
            found.append(statistics.median(gap for gap in measure(tool, kibibytes, 0.2)[1] if gap > 3))
    more = {tool: [statistics.median(one - floor for one, floor in zip(found, medians["floor"]))]
            for tool, found in medians.items()}
    return versus(f"{kibibytes} KiB of stack, on bpf: the median pause, beyond that of a sample without a stack",
                  more["bpf"], more["perf"], " µs", None,
                  f"the perf backend {spread(more['perf backend'], ' µs')}; a sample without a stack takes "
                  f"{spread(medians['floor'], ' µs')}")


def rows_of_depth(kibibytes: int, rounds: int, seconds: float) -> list[Row]:
    pauses, collecting, whole = ({tool: [] for tool in TOOLS} for _ in range(3))
    for _ in range(rounds):
        for tool in TOOLS:
            ran, paused, collector = measure(tool, kibibytes, seconds)
            pauses[tool].append(sum(paused) / ran / RATE)
            collecting[tool].append(100 * collector / ran)
            if tool in ("bpf", "perf backend"):
                whole[tool].append(100 * summary("result")["complete_stacks"])
    bare = statistics.median(pauses["bare"])
    added = {tool: [value - bare for value in values] for tool, values in pauses.items()}
    total = {tool: [pause * RATE / 1e4 + own for pause, own in zip(added[tool], collecting[tool])] for tool in TOOLS}

    def others(figures: dict[str, list[float]], unit: str) -> str:
        return ", ".join(f"{name} {number(statistics.median(figures[tool]))}{unit}"
                         for tool, name in (("perf backend", "the perf backend"), ("floor", "without stacks")))

    what = f"{kibibytes} KiB of stack, on bpf"
    return [versus(f"{what}: the mean pause", added["bpf"], added["perf"], " µs", None, others(added, " µs")),
            versus(f"{what}: pauses and the collector's CPU time", total["bpf"], total["perf"], "%",
                   5 if kibibytes == 8 else None, others(total, "%")),
            Row(f"{what}: complete stacks", spread(whole["bpf"], "%"),
                others=f"the perf backend {number(statistics.median(whole['perf backend']))}%", target="99.9%",
                met=statistics.median(whole["bpf"]) >= 99.9)]


def pauses(rounds: int, seconds: float) -> list[Row]:
    """The pause of a sample and the collector's CPU time, on 8 and on 500 KiB of stack, as root."""
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("the pauses are measured with the collector on another CPU, and there is only one")
    return [typical_pause(8, rounds), *rows_of_depth(8, rounds, seconds), *rows_of_depth(500, rounds, seconds)]
