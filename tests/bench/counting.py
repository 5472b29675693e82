"""The counting run of `collect roofline`: whether its counts are right, and what it costs."""

import shutil
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from measure import ROOT, SEPIA, Row, Unavailable, json_of, number, run, spread

sys.path.insert(0, str(ROOT / "tests/e2e"))
import counted_programs  # noqa: E402

# A shell times the command, so that the second run of a collection can be told from the first.
TIMED = ["bash", "-c", 'TIMEFORMAT="%3R %3U %3S"; { time "$@" > output; } 2>> times; cksum < output >> sums', "-"]


def report(kind: str, *options: str) -> dict:
    return json_of(SEPIA, "report", kind, "-r", "result", "--format", "json", *options)


class Timed(NamedTuple):
    elapsed: float
    cpu: float  # Without the tracer's.
    printed: str


def timed(command: list, wrapper: list) -> Timed:
    """Its last run."""
    shutil.rmtree("result", ignore_errors=True)
    run(*wrapper, *TIMED, *command)
    elapsed, user, system = map(float, Path("times").read_text().split()[-3:])
    return Timed(elapsed, user + system, Path("sums").read_text().splitlines()[-1])


def plain_and_counted(command: list, rounds: int) -> list[tuple[Timed, Timed]]:
    collect = [SEPIA, "collect", "hotspots", "--call-counts", "-q", "-r", "result", "--"]
    return [(timed(command, []), timed(command, collect)) for _ in range(rounds)]


def cost_row(name: str, pairs: list[tuple[Timed, Timed]]) -> Row:
    ratios = [counted.elapsed / plain.elapsed for plain, counted in pairs]
    by_cpu = spread([counted.cpu / plain.cpu for plain, counted in pairs], "x")
    return Row(f"{name}: counting run / plain run", spread(ratios, "x"), others=f"by CPU time {by_cpu}", target="2x",
               met=statistics.median(ratios) <= 2)


def count_kernels(rounds: int, _seconds: float) -> list[Row]:
    """Counted operations, bytes, calls and trips of four kernels, against their arithmetic."""
    rows = []
    for compiler in "gcc", "clang":
        for name, (flag, _, _) in counted_programs.INSTRUCTION_SETS.items():
            what = f"Kernels, {compiler}, {name}"
            if flag not in counted_programs.CPU_FLAGS or not shutil.which(compiler):
                rows.append(Row(what, f"not measured: needs {compiler} and {flag}"))
                continue
            pairs = plain_and_counted([counted_programs.build_kernels(Path.cwd(), compiler, name), 6], rounds)
            figures = counted_programs.kernel_figures(report("roofline"), name, 6).values()
            error = 100 * max(abs(counted / expected - 1) for counted, expected in figures)
            rows += [Row(f"{what}: largest error", f"{error:.2f}%", target="1%", met=error <= 1),
                     cost_row(what, pairs)]
    return rows


def count_programs(rounds: int, _seconds: float) -> list[Row]:
    """Real programs under counting: their output, the share of their time that is counted, and the cost."""
    rows = []
    for name, prepare in counted_programs.REAL.items():
        pairs = plain_and_counted(prepare(Path.cwd(), 4), rounds)
        is_same = all(plain.printed == counted.printed for plain, counted in pairs)
        share = 100 * counted_programs.counted_share(report("hotspots", *counted_programs.AS_COMPILED))
        rows += [Row(f"{name}: output", "unchanged" if is_same else "CHANGED", target="unchanged", met=is_same),
                 Row(f"{name}: user time counted", f"{share:.1f}%", target="90%", met=share >= 90),
                 cost_row(name, pairs)]
    return rows


def count_callgrind(rounds: int, _seconds: float) -> list[Row]:
    """Counted calls, and the counting run's time, against callgrind's."""
    if not shutil.which("valgrind"):
        raise Unavailable("count_callgrind needs valgrind")
    here = Path.cwd()
    commands = {name: counted_programs.REAL[name](here, 2) for name in ("sqlite3", "xz", "python3")}
    commands["Kernels, AVX2"] = [counted_programs.build_kernels(here, "gcc", "avx2"), 4]
    rows = []
    for name, command in commands.items():
        for old in here.glob("callgrind.*"):
            old.unlink()
        theirs = timed([*counted_programs.CALLGRIND[:3], "--callgrind-out-file=plain.out", *command], [])
        ours = statistics.median_low(counted for _, counted in plain_and_counted(command, rounds))
        ratio = theirs.elapsed / ours.elapsed
        rows.append(Row(f"{name}: callgrind's run / counting run", f"{number(ratio)}x", target="20x", met=ratio >= 20,
                        others=f"by CPU time {number(theirs.cpu / ours.cpu)}x"))
        if module := {"sqlite3": "libsqlite3", "xz": "liblzma"}.get(name):
            run(*counted_programs.CALLGRIND, *command)
            pairs = counted_programs.compared_calls(report("hotspots"), here, module).values()
            equal = sum(one == other for one, other in pairs)
            rows.append(Row(f"{name}: hot functions with callgrind's calls", f"{equal} of {len(pairs)}", target="all",
                            met=equal == len(pairs) > 0))
    return rows


BENCHMARKS = (count_kernels, count_programs, count_callgrind)
