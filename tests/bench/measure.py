"""Runs commands and measures them; and the rows of the table that the measurements make."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SEPIA = ROOT / "build/bin/sepia"
BUILT_TESTS = ROOT / "build/tests"
MIB = 1 << 20
LONGEST_SECONDS = 1200

shown: set[str] = set()


class Unavailable(Exception):
    """A benchmark cannot run here, and says why."""


@dataclass
class Cost:
    cpu: float  # With all the descendants that it waited for.
    wall: float
    ended: float  # By time.time().
    peak_bytes: int
    output: str


def run(*command: object) -> Cost:
    words = [str(word) for word in command]
    line = shlex.join(word.replace(f"{ROOT}/", "") for word in words).replace("\n", " ")
    if line not in shown:
        shown.add(line)
        print(f"$ {line}", file=sys.stderr, flush=True)
    # A child's peak memory starts from its parent's, so a small parent has to take the reading.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile() as peak:
        start = time.monotonic()
        process = subprocess.Popen(["timeout", str(LONGEST_SECONDS), "time", "-f", "%M", "-o", peak.name, *words],
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall, ended = time.monotonic() - start, time.time()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if status != 0:
            raise Unavailable(f"{line} failed: {errors.read()[-600:].decode(errors='replace').strip()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, ended, 1024 * int(peak.read()),
                    output.read(16 * MIB).decode(errors="replace"))


def json_of(*command: object) -> dict:
    return json.loads(run(*command).output)


def summary(result: str) -> dict:
    return json_of(SEPIA, "report", "summary", "-r", result, "--format", "json")


def size_of(path: str) -> int:
    return sum(file.stat().st_size for file in [Path(path), *Path(path).glob("*")] if file.is_file())


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 0.1 else f"{value:.3f}"


def spread(values: list[float], unit: str = "") -> str:
    """The median, and with several runs the least and the most."""
    median = f"{number(statistics.median(values))}{unit}"
    return median if len(values) == 1 else f"{median} ({number(min(values))} to {number(max(values))})"


@dataclass
class Row:
    what: str
    sepia: str
    perf: str = ""
    others: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def versus(what: str, ours: list[float], theirs: list[float], unit: str, times_less: float | None,
           others: str = "") -> Row:
    """A row where less is better, and Sepia's median should be `times_less` times less than perf's."""
    our_median, their_median = statistics.median(ours), statistics.median(theirs)
    ratio = f"{number(their_median / our_median)}x" if our_median > 0 else "in the noise"
    row = Row(what, spread(ours, unit), spread(theirs, unit), others, ratio)
    if times_less is not None:
        row.target, row.met = f"{times_less:g}x", our_median * times_less <= their_median
    return row


def at_most(what: str, values: list[float], unit: str, limit: float, perf: str = "", others: str = "") -> Row:
    return Row(what, spread(values, unit), perf, others, "", f"{limit:g}{unit}", statistics.median(values) <= limit)


def print_table(rows: list[Row]) -> None:
    verdicts = {True: " met", False: " MISSED", None: ""}
    lines = [("", "Sepia", "perf", "Others", "perf / Sepia", "Target"), ("---",) * 6]
    lines += [(row.what, row.sepia, row.perf, row.others, row.ratio, row.target + verdicts[row.met]) for row in rows]
    widths = [max(len(line[column]) for line in lines) for column in range(6)]
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |")
