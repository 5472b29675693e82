"""Python's frames: their accuracy, and what reading them costs. py-spy is the peer, and must be on PATH."""

import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from measure import ROOT, SEPIA, Row, Unavailable, at_most, json_of, number, run, spread, summary

sys.path.insert(0, str(ROOT / "tests/e2e"))

from pythons import PROGRAMS, PYTHONS, SYSTEM, interpreter  # noqa: E402

REAL = ("unparse", "diff", "document")


def on_cpu(index: int) -> list[object]:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Unavailable("Python is measured with the collector on another CPU, and there is only one")
    return ["taskset", "-c", cpus[index]]


def figures(output: str) -> dict[str, float]:
    return {name: float(figure) for name, figure in re.findall(r"^(\w+) ([\d.]+)$", output, re.MULTILINE)}


def collect(options: list[object], *command: object) -> dict[str, float]:
    shutil.rmtree("result", ignore_errors=True)
    return figures(run(*on_cpu(0), SEPIA, "collect", "hotspots", "-q", "-r", "result", *options, "--", *on_cpu(1),
                       *command).output)


def folded(text: str) -> Counter[str]:
    stacks: Counter[str] = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[stack] += int(count)
    return stacks


def weight(stacks: Counter[str], pattern: str) -> int:
    return sum(count for stack, count in stacks.items() if re.search(pattern, stack))


def own_stacks(*options: object) -> Counter[str]:
    return folded(run(SEPIA, "export", "folded", "-r", "result", *options).output)


def python_shares(_rounds: int, seconds: float) -> list[Row]:
    """60/30/10 and functions that take turns, on bpf and timer. SEPIA_SLOW_TESTS=1 adds conda-forge's Pythons."""
    rows = []
    for backend in ("bpf", "timer"):
        errors, complete, crossed = [], [], []
        for python in map(interpreter, PYTHONS):
            true = collect(["--backend", backend], python, PROGRAMS / "shares.py", seconds / 3)
            stacks = own_stacks("--frames", "script")
            found = {name: weight(stacks, rf";<module>;main;(Worker\.)?{name}(;|$)") for name in true}
            errors.append(100 * max(abs(found[name] / sum(found.values()) - true[name]) for name in true))
            complete.append(100 * summary("result")["complete_stacks"])
            collect(["--backend", backend], python, PROGRAMS / "turns.py", seconds / 6)
            stacks = own_stacks()
            crossed.append(100 * weight(stacks, r";divides;.*adler32|;adds;.*crc32") / weight(stacks, "adler32|crc32"))
        rows += [Row(f"Python on {backend}: {what}", spread(values, unit), target=target, met=met)
                 for what, values, unit, target, met in (
                     ("the worst error in 60/30/10", errors, " points", "3 points", max(errors) <= 3),
                     ("complete stacks", complete, "%", "99%", min(complete) >= 99),
                     ("samples with the other function's callee", crossed, "%", "1%", max(crossed) < 1))]
    return rows


def under_spy(*options: object, command: list[object]) -> list[object]:
    if not shutil.which("py-spy"):
        raise Unavailable("py-spy is not on PATH. conda-forge has it.")
    # It may report a failure when its target exits, after it has written the profile.
    return [*on_cpu(0), "sh", "-c", 'rm -f spied; "$@"; test -s spied', "sh", "py-spy", "record", "-f", "raw", "-o",
            "spied", "--nolineno", *options, "--", *on_cpu(1), *command]


def real_program(name: str, seconds: float) -> list[object]:
    each = figures(run(SYSTEM, PROGRAMS / "real.py", name, 5).output)["seconds"] / 5
    return [SYSTEM, PROGRAMS / "real.py", name, max(round(seconds / each), 1)]


def python_spy(_rounds: int, seconds: float) -> list[Row]:
    """Self time by function in three programs of Python's library, against py-spy in the same run."""
    rows = []
    for name in REAL:
        own = collect(["--backend", "bpf"], *under_spy("--rate", 200, command=real_program(name, 2 * seconds)))
        ours: Counter[str] = Counter()
        report = json_of(SEPIA, "report", "hotspots", "-r", "result", "--frames", "script", "--limit", 1000,
                         "--filter", "process=python3", "--format", "json")
        for row in report["rows"]:
            function = f"{row['function'].split('.')[-1]} ({row['module']})"
            ours[function] += 100 * row["self_seconds"] / report["total_seconds"]
        spied = folded(Path("spied").read_text())
        theirs: Counter[str] = Counter()
        for stack, count in spied.items():
            theirs[re.sub(r"\(.*/", "(", stack.split(";")[-1])] += 100 * count / spied.total()
        top = {function for shares in (ours, theirs) for function, _ in shares.most_common(10)}
        rows.append(at_most(f"Python's {name}: the widest gap to py-spy in either's top ten",
                            [max(abs(ours[function] - theirs[function]) for function in top)], " points", 3))
        if name == "unparse":
            off = [abs(shares["parse (ast.py)"] - own["parse_share"]) for shares in (ours, theirs)]
            rows.append(at_most("Python's unparse: the gap to its own clock in ast.parse", off[:1], " points", 3,
                                others=f"py-spy {number(off[1])} points"))
    return rows


def python_cost(rounds: int, seconds: float) -> list[Row]:
    """What Python's frames add to a sample's pause on bpf, and the slowdown at 1 kHz beside py-spy --native."""
    native, mixed = ["--backend", "bpf", "--runtimes", "off"], ["--backend", "bpf"]
    rows = []
    for depth in (10, 100):
        command = [SYSTEM, PROGRAMS / "pauses.py", depth]
        often = ["-F", 4000]  # So that most gaps are samples.
        added = [collect(mixed + often, *command)["pause"] - collect(native + often, *command)["pause"]
                 for _ in range(rounds)]
        rows.append(Row(f"{depth} frames of Python add to the median pause", spread(added, " µs")))
    command = real_program("unparse", seconds / 20)
    # The quickest of each, as others on the machine only add time. A difference shows better at ten times the rate.
    ways = {"alone": lambda: figures(run(*on_cpu(1), *command).output),
            "mixed": lambda: collect(mixed, *command),
            "native, often": lambda: collect([*native, "-F", 10_000], *command),
            "mixed, often": lambda: collect([*mixed, "-F", 10_000], *command),
            "py-spy": lambda: figures(run(*under_spy("--rate", 1000, "--native", command=command)).output)}
    taken = [{name: way()["seconds"] for name, way in ways.items()} for _ in range(rounds)]
    least = {name: min(one[name] for one in taken) for name in ways}
    slowdown = {name: 100 * (least[name] / least["alone"] - 1) for name in ways}
    beyond = 100 * (least["mixed, often"] / least["native, often"] - 1) / 10
    return [*rows, at_most("Python's slowdown beyond a native profile's, for each kHz", [beyond], "%", 2),
            at_most("Python's whole slowdown at 1 kHz", [slowdown["mixed"]], "%", round(slowdown["py-spy"] / 10),
                    others=f"py-spy --native {number(slowdown['py-spy'])}%")]


BENCHMARKS = (python_shares, python_spy, python_cost)
