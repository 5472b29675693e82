"""Runs the built programs as a user would, and reads their output."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build" / "bin"
WORKLOADS = ROOT / "build" / "tests" / "workloads"
BACKEND = os.environ.get("SEPIA_TEST_BACKEND", "perf")
TIMEOUT = 300

# How a stack begins, as patterns for Stacks.share. glibc's own names depend on its debug package.
LIBC = r"(?:(?:__libc_start_\w+|libc\.so\.6\+0x\w+);)+"
MAIN = rf"_start;{LIBC}main"
THREAD = r"(?:_*clone3?|libc\.so\.6\+0x\w+);(?:start_thread|libc\.so\.6\+0x\w+)"


def why_sampling_is_impossible():
    if BACKEND != "perf":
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
        time.sleep(0.05)


class Stacks(Counter):
    """Folded stacks without the thread's name, and their counts."""

    def count(self, pattern):
        """Of the stacks that begin with whole frames matching `pattern`."""
        expression = re.compile(rf"(?:{pattern})(?:;|$)")
        return sum(count for stack, count in self.items() if expression.match(stack))

    def share(self, pattern):
        return self.count(pattern) / self.total()

    def through(self, function):
        return Stacks({stack: count for stack, count in self.items() if function in stack.split(";")})

    def __repr__(self):
        return "\n".join(f"{count} {stack[:300]}" for stack, count in self.most_common(8))


class Sepia:
    def __init__(self, directory, programs=BIN, prefix=()):
        self.directory = directory
        self.programs = programs
        self.prefix = list(prefix)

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
        return ["collect", analysis, "--backend", BACKEND, "-r", result, *options, "--", *command]

    def collect(self, *command, options=(), result="result", analysis="hotspots", **run_options):
        """Profiles `command`. The result's `process` is the finished collector."""
        process = self.run(*self.collect_arguments(command, options, result, analysis), **run_options)
        return Result(self, result, process)

    def start(self, *command, options=(), result="result", **popen_options):
        """The same, without waiting. The collector gets a process group of its own."""
        arguments = self.command(*self.collect_arguments(command, options, result))
        popen_options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **popen_options}
        process = subprocess.Popen(arguments, cwd=self.directory, start_new_session=True, **popen_options)
        return Result(self, result, process)


class Result:
    def __init__(self, sepia, name, process=None):
        self.sepia = sepia
        self.path = sepia.directory / name
        self.process = process

    def report(self, kind, *options):
        return json.loads(self.sepia.run("report", kind, "-r", self.path, "--format", "json", *options).stdout)

    def query(self, sql):
        connection = sqlite3.connect(f"file:{self.path}/result.db?mode=ro", uri=True)
        try:
            return connection.execute(sql).fetchall()
        finally:
            connection.close()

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
        stacks = Stacks()
        for line in self.folded(*options).splitlines():
            frames, count = line.rsplit(" ", 1)
            stacks[frames.split(";", 1)[1]] += int(count)
        return stacks
