"""Usage: scripts/bench [--rounds N] [--seconds S] [BENCHMARK...]

Installs what is missing, runs Sepia and its peers in turn on the same work, and prints one table of medians, with
the least and the most in brackets, and a second one of accuracy. Each command is shown on stderr as it first runs.

  --rounds N    Runs of each tool. Default: 3.
  --seconds S   About how much CPU time each program of `cost` takes. Default: 10.

Without a name it runs all of these, which takes about an hour, on a machine that should be idle:
"""

import argparse
import os
import subprocess
import sys
import tempfile

import advice
import collecting
import collector_time
import compiler_profiles
import counting
import features
import gpu
import heap
import html_page
import latency
import mpi_report
import mpi_trace
import openmp
import pauses
import python_frames
import reporting
import runtime_cost
import scaling
import terminal
from measure import ROOT, Row, Unavailable, print_table

BENCHMARKS = {
    run.__name__: run
    for run in (collecting.cost, collecting.size, collecting.start, pauses.pauses, *collector_time.BENCHMARKS,
                *advice.BENCHMARKS,
                reporting.report, reporting.large_debug, scaling.replay, scaling.tenfold, *features.BENCHMARKS,
                *compiler_profiles.BENCHMARKS, *counting.BENCHMARKS,
                gpu.gpu, *heap.BENCHMARKS, html_page.page, latency.latency, *mpi_trace.BENCHMARKS,
                *python_frames.BENCHMARKS,
                mpi_report.mpi_report,
                openmp.openmp, *runtime_cost.BENCHMARKS, *terminal.BENCHMARKS)}


def usage() -> str:
    purposes = {name: run.__doc__ for name, run in BENCHMARKS.items()}
    purposes["accuracy"] = "Shares, stacks and coverage on programs with known answers."
    return __doc__ + "".join(f"  {name:<17}{purpose}\n" for name, purpose in purposes.items())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", add_help=False)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    known = [*BENCHMARKS, "accuracy"]
    if options.help:
        print(usage(), end="")
        return 0
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no benchmark '{unknown.pop()}'. Choose from: {', '.join(known)}")

    names = options.names or known
    rows, status = [], 0
    for name in (name for name in names if name in BENCHMARKS):
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            try:
                rows += BENCHMARKS[name](options.rounds, options.seconds)
            except Unavailable as reason:
                print(reason, file=sys.stderr)
                rows.append(Row(name, "not measured: see stderr"))
                status = 1
            os.chdir(ROOT)
    if rows:
        print_table(rows)
    if "accuracy" in names:
        print(flush=True)
        status |= subprocess.run([sys.executable, ROOT / "tests/bench/accuracy.py"]).returncode != 0
    return status


if __name__ == "__main__":
    sys.exit(main())
