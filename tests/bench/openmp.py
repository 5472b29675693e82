"""What following OpenMP adds to a region and to a barrier, and whether a known imbalance is found."""

import shutil

from measure import ROOT, SEPIA, Row, at_most, json_of, number, run

SOURCE = ROOT / "tests/openmp_workloads/timed.c"
REGIONS = 200_000
BARRIERS = 10


def collect(policy: str, threads: int, *command: object, runtimes: str = "auto") -> str:
    shutil.rmtree("result", ignore_errors=True)
    return run("env", f"OMP_WAIT_POLICY={policy}", f"OMP_NUM_THREADS={threads}", SEPIA, "collect", "threading", "-q",
               "--runtimes", runtimes, "-r", "result", "--", *command).output


def nanoseconds(rounds: int, runtimes: str, *command: object) -> float:
    """The quickest, as others on the machine only add time."""
    return min(float(collect("active", 2, *command, runtimes=runtimes).split()[1]) for _ in range(rounds))


def cost_row(what: str, without: float, within: float) -> Row:
    return Row(what, f"{number(within - without)} ns more", others=f"{number(without)} ns with --runtimes off")


def openmp(rounds: int, _seconds: float) -> list[Row]:
    """What following OpenMP costs a region, and the imbalance that it finds."""
    rows = []
    for runtime, compiler in (("libgomp", "gcc"), ("libomp", "clang")):
        run(compiler, "-O2", "-g", "-fopenmp", "-o", runtime, SOURCE)
        program = f"./{runtime}"
        empty = [nanoseconds(rounds, runtimes, program, "brief", REGIONS) for runtimes in ("off", "auto")]
        full = [nanoseconds(rounds, runtimes, program, "brief", REGIONS // BARRIERS, BARRIERS)
                for runtimes in ("off", "auto")]
        rows.append(cost_row(f"{runtime}: an empty region of two threads", *empty))
        rows.append(cost_row(f"{runtime}: a barrier", *((more - less) / BARRIERS for more, less in zip(full, empty))))
        for policy in ("active", "passive"):
            found = []
            for _ in range(rounds):
                collect(policy, 2, program, "uneven", 10)
                report = json_of(SEPIA, "report", "openmp", "-r", "result", "--format", "json")
                found.append(report["rows"][0]["imbalance_percent"])
            rows.append(at_most(f"{runtime}, {policy}: work of 3 to 1, from 33.3% imbalance",
                                [abs(percent - 100 / 3) for percent in found], " points", 3))
    return rows
