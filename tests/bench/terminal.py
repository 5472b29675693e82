"""`sepia view` and `sepia top`, through tmux. Each time includes what tmux takes to type and to show the screen."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from collecting import PERF_RECORD, WORK
from measure import BUILT_TESTS, MIB, ROOT, SEPIA, Row, at_most, run, spread
from reporting import SAMPLES, lengthen

sys.path.append(str(ROOT / "tests/e2e"))
from tmux import Tmux  # noqa: E402

FIRST_ROW = r"^> *\d+\.\d%"
# Each key, and what it leads to. The first few come while the tree is still being made.
KEYS = [("Down", r"\(2 of"), ("NPage", r"\(\d\d of"), ("S", r"^ *Total .* Self"), ("g", r"\(1 of"), ("3", r"\[3 "),
        ("", "Callees below"), ("Down", r"Module *\n .*\n>"), ("4", r"\[4 "), ("", "Callers below"),
        ("Right", r"^>.*% +- "), ("5", "at depth"), ("Home", "at depth 0"),
        ("Down", "at depth 1"), ("Enter", "zoomed"), ("2", r"\[2 "), ("", r"\d callers?"), ("1", r"Function \("),
        ("/", "^/_"), ("7", " found"), ("Enter", "n next"), ("?", "^ Keys")]


def seconds_until(terminal: Tmux, pattern: str, act) -> float:
    start = time.monotonic()
    act()
    terminal.wait_for(pattern, pause=0.001)
    return time.monotonic() - start


def first_screen(terminal: Tmux, pattern: str, *command: object) -> float:
    return seconds_until(terminal, pattern, lambda: terminal.enter(*command))


def slowest_key(terminal: Tmux) -> tuple[float, str]:
    times = []
    for key, pattern in KEYS:
        if key:
            times.append((seconds_until(terminal, pattern, lambda: terminal.press(key)), key))
        else:
            terminal.wait_for(pattern)
    return max(times)


def view(rounds: int, _seconds: float) -> list[Row]:
    """`sepia view` on the 10 million samples of `report`: its first screen, and its slowest key."""
    run(*PERF_RECORD, "-F", 10_000, "--", *WORK["g++"](Path.cwd()))
    lengthen(Path("perf.data"), Path("long.data"))
    run(SEPIA, "import", "long.data", "-r", "flat")
    run(BUILT_TESTS / "report_bench", SAMPLES, 500_000, "stacks.db")
    flat, stacks, trees, keys = [], [], [], []
    with closing(Tmux(Path.cwd())) as terminal:
        for _ in range(rounds):
            flat.append(first_screen(terminal, FIRST_ROW, SEPIA, "view", "flat"))
            terminal.press("q")
            terminal.wait_for_prompt()
            stacks.append(first_screen(terminal, FIRST_ROW, SEPIA, "view", "stacks.db"))
            keys.append(slowest_key(terminal))
            terminal.press("q")
            terminal.wait_for_prompt()
        trees.append(first_screen(terminal, FIRST_ROW, SEPIA, "view", "stacks.db") +
                     seconds_until(terminal, "Callees below", lambda: terminal.press("3")))
        terminal.press("q")
        terminal.wait_for_prompt()
        theirs = first_screen(terminal, r"Overhead(?s:.*)\d%", "perf", "report", "--tui", "-i", "long.data")
    what = "`view` of 10 million samples"
    return [at_most(f"{what}, flat: first screen", flat, " s", 0.5, spread([theirs], " s")),
            at_most(f"{what}, 500,000 stacks: first screen", stacks, " s", 0.5),
            at_most(f"{what}, 500,000 stacks: slowest key", [1000 * seconds for seconds, _ in keys], " ms", 50,
                    others=f"which was {max(keys)[1]}"),
            Row(f"{what}, 500,000 stacks: until the call tree is there", spread(trees, " s"))]


def cpu_seconds(pids: list[int]) -> float:
    return sum(int(path.read_text().split()[0]) for pid in pids
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def watch(terminal: Tmux, command: list[object], leads: str, seconds: float) -> tuple[float, float, float]:
    """The seconds until a change of function leads the list, and before that the share of a CPU and the memory."""
    with subprocess.Popen([BUILT_TESTS / "workloads/two-phases", "pid"]) as target:
        try:
            terminal.enter(*(target.pid if word == "PID" else word for word in command))
            terminal.wait_for(leads.format("first_phase"))
            job = terminal.job()
            pids = [job, *map(int, subprocess.run(["pgrep", "-P", str(job)], capture_output=True).stdout.split())]
            time.sleep(1)  # Starting is not what is measured.
            before = cpu_seconds(pids)
            time.sleep(seconds)
            percent = 100 * (cpu_seconds(pids) - before) / seconds
            memory = sum(1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
                         for pid in pids)
            delay = seconds_until(terminal, leads.format("second_phase"), lambda: os.kill(target.pid, signal.SIGUSR1))
            terminal.press("q")
            terminal.wait_for_prompt()
            return delay, percent, memory / MIB
        finally:
            target.kill()


def top(_rounds: int, _seconds: float) -> list[Row]:
    """`sepia top` on a program that changes its hot function, and on the machine that runs it, beside `perf top`."""
    leads = r"Function \(1 of.*\n>.* {} "
    with closing(Tmux(Path.cwd())) as terminal:
        # Ten seconds take in the start of one new interval.
        ours = {"--pid": watch(terminal, [SEPIA, "top", "--pid", "PID"], leads, 10),
                "the machine": watch(terminal, [SEPIA, "top"], leads, 10)}
        theirs = watch(terminal, ["perf", "top", "-p", "PID"], r"Overhead.*\n.* {}\b", 5)
    rows = []
    for scope, figures in ours.items():
        perf = [spread([figure], unit) if scope == "--pid" else "" for figure, unit in zip(theirs, (" s", "%", " MiB"))]
        rows += [at_most(f"`top` of {scope}: until a new hot function leads", [figures[0]], " s", 2, perf[0]),
                 at_most(f"`top` of {scope}: share of a CPU, with its collector", [figures[1]], "%", 2, perf[1]),
                 Row(f"`top` of {scope}: peak memory", spread([figures[2]], " MiB"), perf[2])]
    return rows


BENCHMARKS = (view, top)
