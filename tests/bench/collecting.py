"""What collecting costs in time and space, beside perf and gperftools, on Debian's own programs."""

import re
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from measure import BUILT_TESTS, MIB, ROOT, SEPIA, Row, at_most, number, run, size_of, spread, summary, versus

sys.path.insert(0, str(ROOT / "tests/e2e"))

from real_programs import PROGRAMS, PYTHON  # noqa: E402

PERF_RECORD = ["perf", "record", "-q", "--no-buildid-cache", "-o", "perf.data", "-F", "1000"]
PERF_DWARF = [*PERF_RECORD, "--call-graph", "dwarf,32768"]
# perf's cheapest report that has a function's time with its callees', as Sepia's has.
PERF_REPORT = ["perf", "report", "--stdio", "--no-inline", "-g", "none"]
SEPIA_COLLECT = [SEPIA, "collect", "hotspots", "-q", "-r", "result"]
SEPIA_REPORT = [SEPIA, "report", "hotspots", "-r", "result"]
GPERFTOOLS = ["env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=gperftools/profile", "CPUPROFILE_FREQUENCY=1000"]

# By tool: how it collects, how it reports, and what it writes.
TOOLS: dict[str, tuple[list, list, str]] = {
    "bare": ([], [], ""),
    "floor": ([BUILT_TESTS / "sampling_floor"], [], ""),
    "sepia": ([*SEPIA_COLLECT, "--"], SEPIA_REPORT, "result"),
    "perf": ([*PERF_DWARF, "-z", "--"], PERF_REPORT, "perf.data"),
    "plain perf": ([*PERF_DWARF, "--"], PERF_REPORT, "perf.data"),
    "gperftools": ([], [], "gperftools"),
}
# Leaves the target's own CPU time, and the moment of its end.
WATCHED = 'for ((n = $0; n > 0; --n)); do "$@" >/dev/null || exit; done; times >times; echo $EPOCHREALTIME >ended'
FOR_A_MINUTE = 'while ((SECONDS < 60)); do "$@" >/dev/null; done'


def parallel_build(directory: Path) -> list[str]:
    sources = sorted((ROOT / "runtime").glob("*/*.c"))
    rules = "".join(f"{source.stem}.o: ; gcc -O2 -D_GNU_SOURCE -I'{ROOT}' -c '{source}'\n" for source in sources)
    (directory / "Makefile").write_text(f"all: {' '.join(f'{source.stem}.o' for source in sources)}\n{rules}")
    return ["make", "-j2", "-B"]


def fixed_python(directory: Path) -> list[str]:
    (directory / "work.py").write_text(PYTHON.replace("while time.process_time() < 2", "for _ in range(40)"))
    return ["/usr/bin/python3", "work.py"]


WORK: dict[str, Callable[[Path], list[str]]] = {**PROGRAMS, "python3": fixed_python, "make -j2": parallel_build}


@dataclass
class Outcome:
    target_cpu: float
    collecting_cpu: float  # The target's and the collector's, up to a finished result.
    all_cpu: float
    exit_to_report: float
    size: int


def clear_results() -> None:
    Path("perf.data").unlink(missing_ok=True)
    for directory in ("result", "gperftools"):
        shutil.rmtree(directory, ignore_errors=True)
    Path("gperftools").mkdir()


def profile(tool: tuple[list, list, str], command: list[str], repeats: int) -> Outcome:
    collect, report, output = tool
    clear_results()
    if output == "gperftools":  # Its timer outlives an exec and kills the new program, so it goes around the last.
        command = [*GPERFTOOLS, *command]
    steps = [run(*collect, "env", "LC_ALL=C", "bash", "-c", WATCHED, repeats, *command)]
    if report:
        steps.append(run(*report))
    times = re.findall(r"(\d+)m([\d.]+)s", Path("times").read_text())
    return Outcome(sum(60 * int(minutes) + float(seconds) for minutes, seconds in times), steps[0].cpu,
                   sum(step.cpu for step in steps), steps[-1].ended - float(Path("ended").read_text()),
                   size_of(output) if output else 0)


def repeats_for(command: list[str], seconds: float) -> int:
    return max(1, round(seconds / profile(TOOLS["bare"], command, 1).target_cpu))


def rows_of_program(name: str, runs: dict[str, list[Outcome]]) -> list[Row]:
    bare = statistics.median(outcome.all_cpu for outcome in runs["bare"])

    def beyond_floor(tool: str) -> list[float]:
        return [100 * (outcome.collecting_cpu - floor.collecting_cpu) / bare
                for outcome, floor in zip(runs[tool], runs["floor"])]

    def own(tool: str) -> list[float]:
        return [100 * (outcome.collecting_cpu - outcome.target_cpu) / bare for outcome in runs[tool]]

    def added(tool: str) -> list[float]:
        return [outcome.all_cpu - alone.all_cpu for outcome, alone in zip(runs[tool], runs["bare"])]

    def waited(tool: str) -> list[float]:
        return [outcome.exit_to_report for outcome in runs[tool]]

    def plain(values: list[float], unit: str) -> str:
        return f"without -z {number(statistics.median(values))}{unit}"

    floor = [100 * seconds / bare for seconds in added("floor")]
    gperftools = number(100 * statistics.median(added("gperftools")) / bare)
    return [
        Row(f"{name}: the bare program's CPU time", spread([outcome.all_cpu for outcome in runs["bare"]], " s"),
            others=f"the kernel's sampling adds {spread(floor, '%')}, gperftools {gperftools}%"),
        at_most(f"{name}: CPU time beyond the kernel's sampling", beyond_floor("sepia"), "%", 2,
                spread(beyond_floor("perf"), "%"), plain(beyond_floor("plain perf"), "%")),
        versus(f"{name}: the collector's own part of that", own("sepia"), own("perf"), "%", None,
               plain(own("plain perf"), "%")),
        versus(f"{name}: CPU time added, up to a printed report", added("sepia"), added("perf"), " s", 5,
               plain(added("plain perf"), " s")),
        versus(f"{name}: from its exit to a printed report", waited("sepia"), waited("perf"), " s", 10,
               plain(waited("plain perf"), " s")),
    ]


def cost(rounds: int, seconds: float) -> list[Row]:
    """CPU time and waiting that each tool adds to g++, python3, sqlite3, xz and a parallel build."""
    rows = []
    for name, prepare in WORK.items():
        command = prepare(Path.cwd())
        repeats = repeats_for(command, seconds)
        runs: dict[str, list[Outcome]] = {tool: [] for tool in TOOLS}
        for round_number in range(rounds):
            for tool in list(TOOLS)[::-1 if round_number % 2 else 1]:
                runs[tool].append(profile(TOOLS[tool], command, repeats))
        rows += rows_of_program(name, runs)
    return rows


def size(_rounds: int, _seconds: float) -> list[Row]:
    """The results of 60 s of each program, and of as many samples as ten minutes give."""
    rows = []
    for name in PROGRAMS:
        minute = ["bash", "-c", FOR_A_MINUTE, "bash", *WORK[name](Path.cwd())]
        clear_results()
        run(*TOOLS["perf"][0], *minute)
        run(*TOOLS["sepia"][0], *minute)
        in_a_minute = size_of("result") / summary("result")["samples"]
        rows.append(versus(f"{name}: result of a 60 s run", [size_of("result") / MIB], [size_of("perf.data") / MIB],
                           " MiB", 30))
        clear_results()
        run(*SEPIA_COLLECT, "-F", 10_000, "--", *minute)
        samples = summary("result")["samples"]
        rows.append(at_most(f"{name}: bytes a sample, of {samples:,}", [size_of("result") / samples], "", 8,
                            others=f"{number(in_a_minute)} in the 60 s run"))
    return rows


def start(rounds: int, _seconds: float) -> list[Row]:
    """Profiling `true`, from start to end."""
    ours, theirs = [], []
    for _ in range(3 * rounds):
        clear_results()
        ours.append(1000 * run(SEPIA, "collect", "hotspots", "-r", "result", "--", "true").wall)
        theirs.append(1000 * run("perf", "record", "--no-buildid-cache", "-o", "perf.data", "true").wall)
    return [versus("Profiling `true`, start to end", ours, theirs, " ms", 1)]
