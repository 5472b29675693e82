"""What `collect mpi-trace` adds to a call beside EZTrace, and to Debian's hpcc and LAMMPS."""

import re
import shutil
import statistics
from collections.abc import Callable
from pathlib import Path

from measure import ROOT, SEPIA, Row, Unavailable, at_most, json_of, number, run, size_of, spread

OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
# On two CPUs, one rank leaves a CPU to its collector, and two do not.
LAUNCHERS = {"openmpi": [*OPEN_MPI, "--bind-to", "none"], "mpich": ["mpirun.mpich"]}
EXCHANGES = 1_000_000  # Of three calls each.


def under(analysis: str) -> list[object]:
    shutil.rmtree("result", ignore_errors=True)
    return [SEPIA, "collect", analysis, "-q", "-r", "result", "--"]


def under_eztrace(library: str) -> list[object]:
    shutil.rmtree("traced", ignore_errors=True)
    Path("traced").mkdir()
    return ["eztrace", "-t", library, "-o", "traced"]


def cost_of_calls(library: str, what: str, rounds: int, ranks: int = 1) -> list[Row]:
    def nanoseconds(tool: list[object]) -> dict[str, float]:
        printed = run(*LAUNCHERS[library], "-n", ranks, *tool, f"./{library}", what, EXCHANGES).output
        return {clock: float(figure) for clock, figure in re.findall(r"^(wall|cpu) (.*)", printed, re.MULTILINE)}

    def added(clock: str, words: str) -> Row:
        ours, theirs = ([turn[tool][clock] - turn[0][clock] for turn in turns] for tool in (1, 2))
        share = statistics.median(ours) / statistics.median(theirs)
        return Row(words, spread(ours, " ns"),
                   others=f"EZTrace: {spread(theirs, ' ns')}; Sepia adds {share:.2f} of that",
                   target="0.25", met=share <= 0.25)

    turns = [[nanoseconds(tool) for tool in ([], under("mpi-trace"), under_eztrace(library))] for _ in range(rounds)]
    name = {"calls": "MPI_Irecv, MPI_Send and MPI_Wait", "polls": "MPI_Iprobe that finds nothing"}[what]
    rows = [added("wall", f"Time added to a call, {library}, -n {ranks}: {name}"),
            added("cpu", "The same by the calling thread's CPU time")]
    if what == "calls" and ranks == 1:
        their_bytes = sum(file.stat().st_size for file in Path("traced").rglob("*") if file.is_file())
        collector = json_of(SEPIA, "report", "summary", "-r", "result", "--format", "json")["collector_cpu_seconds"]
        rows += [at_most("The whole result, for each call", [size_of("result") / 3 / EXCHANGES], " bytes", 8,
                         others=f"EZTrace: {number(their_bytes / 3 / EXCHANGES)} bytes"),
                 Row("The collector's whole CPU time, for each call", f"{number(1e9 * collector / 3 / EXCHANGES)} ns")]
    return rows


def mpi_calls(rounds: int, _seconds: float) -> list[Row]:
    """What tracing adds to an MPI call, in time and size, beside EZTrace."""
    if not shutil.which("eztrace"):
        raise Unavailable("eztrace is not installed")
    for library in LAUNCHERS:
        run(f"mpicc.{library}", "-O2", "-pthread", "-o", library, ROOT / "tests/mpi_trace_workloads/awkward.c")
    return [*cost_of_calls("openmpi", "calls", rounds), *cost_of_calls("mpich", "calls", rounds),
            *cost_of_calls("openmpi", "polls", rounds), *cost_of_calls("openmpi", "calls", rounds, ranks=2)]


def slowdown(name: str, command: list[object], answers_in: Callable[[str], list[str]], rounds: int) -> list[Row]:
    def once(tool: list[object]) -> tuple[float, list[str]]:
        Path("times").write_text("")
        printed = run(*OPEN_MPI, "-n", 2, *tool, "time", "-a", "-o", "times", "-f", "%e", *command).output
        return max(map(float, Path("times").read_text().split())), answers_in(printed)

    sampled, traced, is_alike = [], [], True
    for _ in range(rounds):
        bare, answers = once([])
        sampled.append(100 * (once(under("hotspots"))[0] / bare - 1))
        seconds, traced_answers = once(under("mpi-trace"))
        traced.append(100 * (seconds / bare - 1))
        is_alike &= answers == traced_answers != []
    report = json_of(SEPIA, "report", "mpi", "-r", "result", "--format", "json")
    calls, messages = sum(row["calls"] for row in report["rows"]), sum(row["count"] for row in report["messages"])
    return [at_most(f"{name}, 2 ranks, {number(bare)} s: slower by", traced, "%", 3,
                    others=f"collect hotspots: {spread(sampled, '%')}"),
            Row(f"Its {len(answers)} lines of answers", "unchanged" if is_alike else "CHANGED", target="unchanged",
                met=is_alike),
            Row(f"Unmatched, of its {messages:,} messages in {calls:,} calls", str(report["unmatched_messages"]),
                others=f"the whole result: {size_of('result') / calls:.2f} bytes a call", target="0",
                met=report["unmatched_messages"] == 0)]


def mpi_hpcc(rounds: int, _seconds: float) -> list[Row]:
    """Debian's hpcc under `collect mpi-trace`."""
    def answers_in(_printed: str) -> list[str]:
        written = Path("hpccoutf.txt").read_text()
        Path("hpccoutf.txt").unlink()
        return re.findall(r"^(?:Success|HPL_\w*norm\w*|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess\w*_Errors)=.*",
                          written, re.MULTILINE)

    given = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    Path("hpccinf.txt").write_text(re.sub(r"1000( +Ns)", r"2000\1", re.sub(r"2( +Ps)", r"1\1", given)))
    return slowdown("hpcc", ["env", "OPENBLAS_NUM_THREADS=1", "hpcc"], answers_in, rounds)


def mpi_lammps(rounds: int, _seconds: float) -> list[Row]:
    """Debian's LAMMPS under `collect mpi-trace`."""
    given = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    Path("in.melt").write_text(re.sub(r"run\s+250", "run 5000", given))
    return slowdown("LAMMPS, melt", ["lmp", "-in", "in.melt", "-log", "none"],
                    lambda printed: re.findall(r"^ +\d+(?: +-?[\d.]+){5} *$", printed, re.MULTILINE), rounds)


BENCHMARKS = (mpi_calls, mpi_hpcc, mpi_lammps)
