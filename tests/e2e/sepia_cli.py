"""Runs the built programs as a user would, and reads their output."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

import chance

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SEPIA_BIN", ROOT / "build" / "bin")).resolve()
WORKLOADS = ROOT / "build" / "tests" / "workloads"
BACKEND = os.environ.get("SEPIA_TEST_BACKEND", "perf")
TIMEOUT = 300

# How a stack begins, as patterns for Stacks.share. glibc's own names depend on its debug package.
LIBC = r"(?:(?:__libc_start_\w+|libc\.so\.6\+0x\w+);)+"
MAIN = rf"_start;{LIBC}main"
THREAD = r"(?:_*clone3?|libc\.so\.6\+0x\w+);(?:start_thread|libc\.so\.6\+0x\w+)"


def why_sampling_is_impossible():
    if BACKEND not in ("perf", "bpf"):
        return None
    paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
    if not paranoid.exists():
        return "this kernel has no perf_event_open"
    if os.geteuid() != 0 and int(paranoid.read_text()) > 2:
        return "perf_event_paranoid is above 2, and this is not root"
    return None


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Stacks(Counter):
    """Folded stacks without the thread's name, and their counts."""

    def __init__(self, counts=None, result=None):
        super().__init__(counts)
        self.result = result

    @property
    def samples(self):
        """About how many stand behind the counts, which are of time."""
        return self.total() / self.result.counts_per_sample

    def count(self, pattern):
        """Of the stacks that begin with whole frames matching `pattern`."""
        expression = re.compile(rf"(?:{pattern})(?:;|$)")
        return sum(count for stack, count in self.items() if expression.match(stack))

    def share(self, pattern):
        return self.count(pattern) / self.total()

    def through(self, function):
        return Stacks({stack: count for stack, count in self.items() if function in stack.split(";")}, self.result)

    def __repr__(self):
        return "\n".join(f"{count} {stack[:300]}" for stack, count in self.most_common(8))


class Sepia:
    def __init__(self, directory, programs=BIN, prefix=()):
        self.directory = directory
        self.programs = programs
        self.prefix = list(prefix)
        self.stolen_before = chance.stolen_seconds()

    def under(self, *wrapper):
        """Runs the programs through a command such as prlimit."""
        return Sepia(self.directory, self.programs, [*self.prefix, *wrapper])

    def as_ordinary_user(self):
        if os.geteuid() != 0:
            return self
        # The checkout may be under a directory that only root can enter.
        shutil.copytree(BIN.parent / "lib", self.directory / "lib")
        programs = shutil.copytree(BIN, self.directory / "bin", symlinks=True)
        return Sepia(self.directory, programs, ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"])

    def copy_workload(self, name, to=None):
        return Path(shutil.copy(WORKLOADS / name, self.directory / (to or name)))

    def command(self, *arguments):
        return [str(word) for word in (*self.prefix, self.programs / "sepia", *arguments)]

    def run(self, *arguments, status=0, **options):
        options = {"capture_output": True, "text": True, "errors": "replace", "cwd": self.directory, **options}
        done = subprocess.run(self.command(*arguments), timeout=TIMEOUT, **options)
        assert status is None or done.returncode == status, f"exit {done.returncode}: {done.stderr}"
        return done

    def collect_arguments(self, command, options, result, analysis="hotspots"):
        is_powerless = "--reuid=65534" in self.prefix and not any("+bpf" in str(word) for word in self.prefix)
        backend = "perf" if BACKEND == "bpf" and is_powerless else BACKEND
        return ["collect", analysis, "--backend", backend, "-r", result, *options, "--", *command]

    def collect(self, *command, options=(), result="result", analysis="hotspots", **run_options):
        """Profiles `command`. The result's `process` is the finished collector."""
        stolen_before = chance.stolen_seconds()
        process = self.run(*self.collect_arguments(command, options, result, analysis), **run_options)
        collected = Result(self, result, process)
        collected.stolen = chance.stolen_seconds() - stolen_before
        return collected

    def start(self, *command, options=(), result="result", analysis="hotspots", **popen_options):
        """The same, without waiting. The collector gets a process group of its own."""
        arguments = self.command(*self.collect_arguments(command, options, result, analysis))
        popen_options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **popen_options}
        process = subprocess.Popen(arguments, cwd=self.directory, start_new_session=True, **popen_options)
        return Result(self, result, process)


class Result:
    def __init__(self, sepia, name, process=None):
        self.sepia = sepia
        self.path = sepia.directory / name
        self.process = process

    @cached_property
    def stolen(self):
        """The seconds that the hypervisor took from the machine during the collection, or in a longer time."""
        return chance.stolen_seconds() - self.sepia.stolen_before

    @cached_property
    def counts_per_sample(self):
        return self.stacks().total() / self.stacks("--weight", "samples").total()

    def sampled(self, seconds, stretches, skipped):
        hotspots = self.report("hotspots", "--weight", "cpu", "--limit", 1)
        bound = chance.cpu_time(seconds, hotspots["total_seconds"] / hotspots["samples"], self.stolen, stretches,
                                is_irregular=self.summary()["backend"] == "timer")
        return chance.Between(bound.low - skipped, bound.high)

    def about(self, seconds, stretches=1):
        """The bound for the CPU time of work that took `seconds` by its own clock."""
        summary = self.summary()
        coverage = summary["cpu_time_coverage"]
        unsampled = 0 if coverage is None else (1 - coverage) * summary["cpu_seconds"]
        # What the whole run lacks may be missing here, but never so much that work without samples would pass.
        return self.sampled(seconds, stretches, skipped=min(unsampled, chance.MOST_SKIPPED, seconds / 3))

    def about_ms(self, milliseconds, stretches=1):
        """The same for a count of folded stacks, at the default rate."""
        return self.about(milliseconds / 1000, stretches) * 1000

    def about_waiting(self, seconds):
        """The bound for a wait that the workload timed. That time includes getting a CPU again."""
        return chance.Between(seconds, seconds).widened(0.1 * seconds + self.stolen)

    def whole_coverage(self, threads=1, allowance=0):
        """The bound for `cpu_time_coverage` when no thread is missed. `allowance` is in seconds."""
        seconds = self.summary()["cpu_seconds"]
        skipped = min(chance.MOST_SKIPPED, seconds / 6)
        return self.sampled(seconds, threads, skipped).widened(allowance) / seconds

    def printed_figures(self):
        """From lines of a name and a number."""
        return {name: float(figure) for name, figure in map(str.split, self.process.stdout.splitlines())}

    def report(self, kind, *options):
        return json.loads(self.sepia.run("report", kind, "-r", self.path, "--format", "json", *options).stdout)

    def query(self, sql):
        connection = sqlite3.connect(f"file:{self.path}/result.db?mode=ro", uri=True)
        try:
            return connection.execute(sql).fetchall()
        finally:
            connection.close()

    def wait_until_collecting(self):
        wait_until(lambda: self.sepia.run("control", "status", "-r", self.path, status=None).returncode == 0)

    def wait_for_samples(self, count):
        def has_them():
            assert self.process.poll() is None, self.process.stderr.read()
            try:
                return self.query("SELECT samples FROM summary")[0][0] >= count
            except sqlite3.OperationalError:
                return False

        wait_until(has_them)

    def summary(self):
        return self.report("summary")

    def write(self, command, kind, *options):
        """The file that a report or an export gives."""
        path = self.path.with_name(f"{self.path.name}.{kind}")
        self.sepia.run(command, kind, "-r", self.path, "-o", path, *options)
        return path

    def seconds_by_function(self, column="self", *options):
        return {row["function"]: row[f"{column}_seconds"] for row in self.report("hotspots", *options)["rows"]}

    def folded(self, *options):
        return self.sepia.run("export", "folded", "-r", self.path, *options).stdout

    def stacks(self, *options):
        stacks = Stacks(result=self)
        for line in self.folded(*options).splitlines():
            frames, count = line.rsplit(" ", 1)
            stacks[frames.split(";", 1)[1]] += int(count)
        return stacks
