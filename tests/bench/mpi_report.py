"""`report mpi` on generated jobs of 1,000 ranks."""

from measure import BUILT_TESTS, MIB, SEPIA, Row, at_most, number, run, size_of

RANKS = 1000
RANKS_ON_HOST = 32
CALLS_IN_STEP = 5.25


def mpi_report(_rounds: int, _seconds: float) -> list[Row]:
    """Time and memory of `report mpi` for 1,000 ranks with 10 and with 100 million calls."""
    costs = {}
    for millions in (10, 100):
        steps = int(millions * 1e6 / RANKS / CALLS_IN_STEP) + 1
        run(BUILT_TESTS / "make_mpi_job", f"job{millions}", RANKS, steps, RANKS_ON_HOST)
        costs[millions] = run(SEPIA, "report", "mpi", "-r", f"job{millions}")
    small, large = costs.values()
    words = " ".join(large.output.split())
    is_right = "Late rank rank 2, in refine." in words and "all are matched" in words and "Warning" not in words
    return [at_most("report mpi, 1,000 ranks on 32 hosts with clocks that differ, 100 million calls", [large.wall],
                    " s", 30, others=f"{number(large.cpu)} s of CPU time"),
            at_most("Its memory", [large.peak_bytes / MIB], " MiB", 1024,
                    others=f"the result has {number(size_of('job100') / MIB)} MiB"),
            at_most("Its time for a call, over that with 10 million", [large.cpu / small.cpu / 10], "x", 1.25,
                    others=f"{number(small.wall)} s, {number(small.peak_bytes / MIB)} MiB"),
            Row("It names the late rank and function, and matches every message", "yes" if is_right else "no",
                target="yes", met=is_right)]
