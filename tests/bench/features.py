"""Diff, importing, waits and ranks, each against its target."""

import json
import re
import shutil
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

from collecting import PERF_RECORD, PERF_REPORT, SEPIA_COLLECT, SEPIA_REPORT, WORK, clear_results
from measure import BUILT_TESTS, MIB, ROOT, SEPIA, Row, json_of, number, run, spread, summary, versus


def diff(_rounds: int, _seconds: float) -> list[Row]:
    """`sepia diff` on md5sum and then b2sum, which take half of the time each; five runs a side."""
    def hashing(md5: float, blake: float) -> list[str]:
        for name, mebibytes in (("md5", md5), ("blake", blake)):
            with open(name, "wb") as file:
                file.truncate(int(mebibytes * MIB))
        return ["sh", "-c", "md5sum md5; b2sum blake"]

    hashing(500, 500)
    md5, blake = (500 * 1.5 / min(run(*command).cpu for _ in range(2))
                  for command in (["md5sum", "md5"], ["b2sum", "blake"]))
    sides = {"base": (1, 1), "the same work": (1, 1), "10% more for md5sum": (1.1, 1), "10% more for both": (1.1, 1.1)}
    for number_of_run in range(5):
        for index, (more_md5, more_blake) in enumerate(sides.values()):
            command = hashing(more_md5 * md5, more_blake * blake)
            run("sh", "-c", "cat md5 blake >/dev/null")  # So that no side pays for filling the page cache.
            run(SEPIA, "collect", "hotspots", "-q", "-r", f"side{index}-{number_of_run}", "--", *command)
    rows = []
    for index, name in list(enumerate(sides))[1:]:
        found = json_of(SEPIA, "diff", "--format", "json", "--base", *sorted(Path().glob("side0-*")), "--new",
                        *sorted(Path().glob(f"side{index}-*")))
        due = "unchanged" if index == 1 else "slower"
        rows.append(Row(f"diff, five runs a side: {name}", f"{found['verdict']}, {found['change_percent']:+.1f}%",
                        others=f"between {found['change_low_percent']:+.1f}% and {found['change_high_percent']:+.1f}%",
                        target=due, met=found["verdict"] == due))
    return rows


def importing(rounds: int, _seconds: float) -> list[Row]:
    """Importing and reporting perf's recording of g++ with stack dumps, against `perf report`."""
    run(*PERF_RECORD, "--call-graph", "dwarf", "--", "bash", "-c", 'for n in 1 2 3 4 5; do "$@"; done', "bash",
        *WORK["g++"](Path.cwd()))
    ours, cheapest = [], []
    for _ in range(rounds):
        shutil.rmtree("result", ignore_errors=True)
        ours.append(run(SEPIA, "import", "perf.data", "-r", "result").wall + run(*SEPIA_REPORT).wall)
        cheapest.append(run(*PERF_REPORT).wall)
    flat = run("perf", "report", "--stdio", "--no-children", "--no-inline", "-g", "none", "--sort", "symbol").output
    theirs = [
        name for name in re.findall(r"% +\[[.k]\] (.*?) *(?:- +- *)?$", flat, re.MULTILINE)
        if not name.startswith("0x")][:10]
    rows = json_of(*SEPIA_REPORT, "--inline", "off", "--format", "json")["rows"]
    top = [row["function"] for row in rows if "+0x" not in row["function"]][:12]
    return [versus(f"Importing and reporting {summary('result')['samples']:,} samples of g++", ours, cheapest, " s", 3),
            Row("Importing: of perf's ten hottest named functions, among our twelve", str(len(set(theirs) & set(top))))]


def share_on_true_stacks() -> float:
    lines = run(SEPIA, "export", "folded", "-r", "result", "--weight", "wait").output.splitlines()
    true = re.compile(r";(?:main;ask|start_thread;answer|libc[^;]*;answer);[^;]*(?:sem_wait|join)")
    microseconds = sum(int(line.split()[-1]) for line in lines if true.search(line))
    return microseconds / 1e6 / summary("result")["blocked_seconds"]


def pingpong(rounds: int, _seconds: float) -> list[Row]:
    """How much longer two threads that wake each other take, as root."""
    work = [BUILT_TESTS / "workloads/waits", "pingpong", 100_000]
    in_tracefs = ["unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh"]
    threading = [SEPIA, "collect", "threading", "-q", "-r", "result", "--backend"]
    tools = {"bare": [], "bpf": [*threading, "bpf", "--"], "sepia": [*threading, "perf", "--"],
             "perf": [*in_tracefs, *PERF_RECORD[:-2], "-e", "sched:sched_switch", "--call-graph", "dwarf", "--"]}
    seconds: dict[str, list[float]] = {tool: [] for tool in tools}
    placed = []
    for _ in range(2 * rounds + 1):
        for tool, command in tools.items():
            clear_results()
            seconds[tool].append(float(run(*command, *work).output))
            if tool == "bpf":
                placed.append(100 * share_on_true_stacks())
    bare = statistics.median(seconds["bare"])
    on_bpf, ours, theirs = ([100 * (value / bare - 1) for value in seconds[tool]] for tool in ("bpf", "sepia", "perf"))
    what = f"Slowdown of a ping-pong of {number(200_000 / bare)} switches a second"
    return [versus(f"{what}, on bpf", on_bpf, theirs, "%", 2),
            Row("Its blocked time that is on its true stacks", spread(placed, "%"), target="99%",
                met=statistics.median(placed) >= 99),
            versus(f"{what}, on the perf backend, which polls", ours, theirs, "%", 3)]


def ranks(rounds: int, _seconds: float) -> list[Row]:
    """`report ranks` on 100 and on 1,000 copies of one rank's profile of python3."""
    run("env", "PMI_RANK=0", *SEPIA_COLLECT, "--", *WORK["python3"](Path.cwd()))
    costs = {}
    for count in (100, 1000):
        Path(f"job{count}").mkdir()
        for rank in range(count):
            part = shutil.copy("result/result-rank00000.db", f"job{count}/result-rank{rank:05}.db")
            with closing(sqlite3.connect(part)) as database, database:
                database.execute("UPDATE run SET rank = ?, host = ?", (rank, f"node{rank // 16}"))
        costs[count] = [run(SEPIA, "report", "ranks", "-r", f"job{count}", "--format", "json") for _ in range(rounds)]
        assert json.loads(costs[count][0].output)["ranks"] == count
    (few, few_peak), (many, many_peak) = ((statistics.median(cost.cpu for cost in runs), runs[0].peak_bytes / MIB)
                                          for runs in costs.values())
    return [
        Row("From 100 ranks to 1,000: time to report", f"{number(many / few)}x",
            others=f"{number(few)} to {number(many)} s", target="about 10x", met=many <= 11 * few),
        Row("From 100 ranks to 1,000: memory", f"{number(many_peak / few_peak)}x",
            others=f"{number(few_peak)} to {number(many_peak)} MiB", target="about 1x",
            met=many_peak <= 1.2 * few_peak)]


def driver(_rounds: int, _seconds: float) -> list[Row]:
    """The instructions that one more sample costs, in the test machine."""
    output = run(ROOT / "tests/bench/driver-cost").output
    return [
        versus(f"Driver: instructions for a sample, {name}", [float(ours)], [float(theirs)], "",
               2 if name.startswith("flat") else None)
        for name, ours, theirs in re.findall(r"^(f.* to \S+) +(\d+) +(\d+)", output, re.MULTILINE)]


BENCHMARKS = (diff, importing, pingpong, ranks, driver)
