"""What memory-consumption costs on g++ and sqlite3, and whether its exact figures agree with heaptrack's."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from measure import BUILT_TESTS, MIB, SEPIA, Cost, Row, at_most, json_of, number, run, size_of, spread, summary

CALLS = [BUILT_TESTS / "workloads/heap", "calls"]
# On a unit with <regex> in it, heaptrack has run out of memory.
HEAPTRACK = ["prlimit", f"--as={6 << 30}", "heaptrack", "-o", "tracked"]
DEFAULT_DISTANCE = 512 << 10
CPP = """
#include <algorithm>
#include <map>
#include <string>
#include <vector>
int count(std::vector<std::string> words) {
    std::sort(words.begin(), words.end());
    std::map<std::string, int> counts;
    for (const std::string& word : words) ++counts[word];
    return counts.size();
}
"""
SQL = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
SELECT i, printf('%x', i * 2654435761 % 4294967296) AS h FROM n;
CREATE INDEX by_h ON t(h); SELECT count(DISTINCT substr(h, 1, 5)) FROM t;
"""


def programs() -> dict[str, list[object]]:
    """heaptrack follows no child, so the compiler proper is run by itself."""
    Path("unit.cpp").write_text(CPP)
    run("g++", "-E", "unit.cpp", "-o", "unit.ii")
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return {"g++": [compiler, "-quiet", "-O1", "-fpreprocessed", "unit.ii", "-o", "unit.s"],
            "sqlite3": ["sqlite3", ":memory:", SQL]}


def collect(distance: int, *command: object) -> Cost:
    shutil.rmtree("result", ignore_errors=True)
    return run(SEPIA, "collect", "memory-consumption", "-q", "-r", "result", "--sample-bytes", distance, "--", *command)


def heap_report() -> dict:
    return json_of(SEPIA, "report", "heap", "-r", "result", "--format", "json", "--limit", 1)


def nanoseconds_added(rounds: int, distance: int, calls: int, size: int) -> float:
    """To a malloc and its free. The quickest of each, as others on the machine only add time."""
    runs = [(run(*CALLS, calls, size), collect(distance, *CALLS, calls, size)) for _ in range(rounds)]
    alone, watched = (min(float(cost.output) for cost in side) for side in zip(*runs))
    return max(watched - alone, 0)


def by_function(folded: str) -> Counter[str]:
    """With their callees. The two tools spell parameters, templates and sources differently."""
    held: Counter[str] = Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        names = {re.sub(r" ?\(.*", "", frame) for frame in stack.split(";")}
        held.update(dict.fromkeys((name for name in names if re.fullmatch(r"[a-zA-Z][\w:]*", name)), int(count)))
        held["all"] += int(count)
    return held


def agreement(name: str) -> list[Row]:
    [recording] = Path().glob("tracked.*")
    run("heaptrack_print", recording, "-p0", "-a0", "-T0", "--flamegraph-cost-type", "peak", "-F", "peak.folded")
    recording.unlink()
    theirs = by_function(Path("peak.folded").read_text())
    run(SEPIA, "export", "folded", "-r", "result", "--weight", "peak", "-o", "peak.folded")
    ours = by_function(re.sub(r"(?m)^[^;]*;", "", Path("peak.folded").read_text()))
    top = [function for function, held in theirs.items() if held >= theirs["all"] / 20 and function != "all"]
    gaps = {function: 100 * abs(ours[function] / theirs[function] - 1) for function in [*top, "all"]}
    return [at_most(f"{name}: the peak's gap to heaptrack's", [gaps.pop("all")], "%", 5,
                    others=f"heaptrack {number(theirs['all'] / MIB)} MiB"),
            at_most(f"{name}: the widest gap in the {len(top)} functions that hold a twentieth of it",
                    [max(gaps.values())], "%", 5,
                    others=f"in {max(gaps, key=gaps.__getitem__)}; {sum(gap <= 5 for gap in gaps.values())} agree")]


def heap(rounds: int, _seconds: float) -> list[Row]:
    """memory-consumption on g++ and sqlite3: its slowdown, and its exact figures beside heaptrack's."""
    each_call = nanoseconds_added(2 * rounds, DEFAULT_DISTANCE, 10_000_000, 8)
    each_sample = nanoseconds_added(rounds, 2, 20_000, 100)
    rows = [Row("Added to a malloc and its free", f"{number(each_call)} ns"),
            Row("Added to one that is sampled", f"{number(each_sample)} ns")]
    for name, command in programs().items():
        alone, sampled, collector = [], [], []
        for _ in range(rounds):
            alone.append(run(*command))
            collect(DEFAULT_DISTANCE, *command)
            figures = summary("result")
            sampled.append(figures["cpu_seconds"])
            collector.append(figures["collector_cpu_seconds"])
        seconds = min(cost.cpu for cost in alone)
        tracked = 100 * (run(*HEAPTRACK, *command).wall / min(cost.wall for cost in alone) - 1)
        exact = collect(1, *command)
        blocks = heap_report()["allocated_blocks"]
        slowdown = 100 * (blocks * each_call + figures["samples"] * each_sample) / 1e9 / seconds
        rows += [at_most(f"{name}: slowdown, as {blocks:,} calls and {figures['samples']:,} samples times their costs",
                         [slowdown], "%", round(min(2, tracked / 20), 2), others=f"heaptrack {number(tracked)}%"),
                 Row(f"{name}: its CPU time as measured", f"{100 * (min(sampled) / seconds - 1):+.1f}%"),
                 Row(f"{name}: the collector's CPU time", spread(collector, " s"), others=f"alone {number(seconds)} s"),
                 Row(f"{name}: slowdown at --sample-bytes 1", f"{number(100 * (exact.wall / seconds - 1))}%",
                     others=f"heaptrack {number(tracked)}%"),
                 Row(f"{name}: that result's size", f"{number(size_of('result') / blocks)} bytes an allocation"),
                 *agreement(name)]
    return rows


BENCHMARKS = (heap,)
