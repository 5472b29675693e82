"""`report processes`, on families whose every member the test has named."""

import os
import shutil
import subprocess
from collections import Counter

import pytest

from sepia_cli import ROOT, Result, wait_until

SECRET = "hunter2-of-the-test"
AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
BURN = """#include "%s"
#include <stdlib.h>
int main(int count, char** words) { FOR_CPU_SECONDS(atof(words[1])) SPIN(100000); }
""" % (ROOT / "tests/workloads/burn.h")


@pytest.fixture(scope="module")
def burn(lasting):
    """Takes so many seconds of CPU time, and any further arguments."""
    program = lasting.directory / "burn"
    subprocess.run(["gcc", "-O2", "-w", "-x", "c", "-", "-o", program], input=BURN, text=True, check=True)
    return program


def collect(sepia, backend, *arguments):
    done = sepia.run("collect", "hotspots", "-q", "--backend", backend, "-r", "result", *arguments, status=None)
    if done.returncode == 125 and backend == "bpf":
        pytest.skip("the BPF backend does not work here: " + done.stderr)
    assert done.returncode == 0, done.stderr
    return Result(sepia, "result", done)


def by_command(result, *options):
    return {row["command"]: row for row in result.report("processes", *options)["rows"]}


@pytest.mark.parametrize("backend", ["perf", "bpf", "timer"])
def test_each_process_has_its_parent_arguments_and_own_time(sepia, burn, backend):
    script = f"echo $$; {burn} 0.4 'two words' & {burn} 0.2 light; wait"
    result = collect(sepia, backend, "--", "sh", "-c", script)
    report = result.report("processes")
    heavy, light, shell = report["rows"]
    assert (heavy["command"], light["command"]) == (f"{burn} 0.4 'two words'", f"{burn} 0.2 light")
    assert shell["command"].startswith("sh -c 'echo $$;") and shell["pid"] == int(result.process.stdout)
    assert heavy["parent_pid"] == light["parent_pid"] == shell["pid"]
    assert heavy["cpu_seconds"] == result.about(0.4) and light["cpu_seconds"] == result.about(0.2)
    assert shell["total_seconds"] == pytest.approx(report["total_seconds"])
    assert shell["start_seconds"] <= heavy["start_seconds"]
    assert shell["elapsed_seconds"] >= heavy["elapsed_seconds"] >= (0.4 if backend != "timer" else 0.2)
    first = report["commands"][0]
    assert (first["command"], first["processes"]) == ("burn", 2)
    assert first["cpu_seconds"] == pytest.approx(heavy["cpu_seconds"] + light["cpu_seconds"])


@pytest.mark.parametrize("backend", ["perf", "bpf"])
def test_a_short_process_has_its_own_arguments_or_is_said_to_have_none(sepia, backend):
    result = collect(sepia, backend, "--", "sh", "-c", "for n in $(seq 100); do /bin/true $n & echo $! $n; wait; done")
    report = result.report("processes")
    rows = {row["pid"]: row for row in report["rows"]}
    for pid, number in map(str.split, result.process.stdout.splitlines()):
        assert (rows[int(pid)]["command"], rows[int(pid)]["arguments"]) in [(f"/bin/true {number}", "stored"),
                                                                            ("true", "missed")]
    missed = Counter(row["arguments"] for row in report["rows"])["missed"]
    assert ("could not be read in time" in str(report["notes"])) == (missed != 0)
    assert backend != "bpf" or missed == 0


@pytest.mark.parametrize("files", [12, *([200] if os.environ.get("SEPIA_SLOW_TESTS") else [])])
def test_the_slow_file_of_a_build_comes_first(sepia, files):
    for number in range(files):
        (sepia.directory / f"unit{number}.c").write_text("".join(
            f"int f{each}(int* a, int n) {{ int s = 0; while (n--) s += a[n] * {each} + n; return s; }}\n"
            for each in range(100 if number == 7 else 1)))
    (sepia.directory / "Makefile").write_text("CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    result = sepia.collect("make", "-j2")
    report = result.report("processes")
    assert "unit7.c" in report["rows"][0]["command"].split()
    assert (report["commands"][0]["command"], report["commands"][0]["processes"]) == ("cc1", files)
    lines = sepia.run("report", "processes", "-r", result.path, env={"COLUMNS": "80"}).stdout.splitlines()
    assert "unit7.c" in next(line for line in lines[:24] if "cc1" in line).split()


@pytest.mark.parametrize("backend", ["perf", "bpf"])
def test_long_arguments_keep_their_ends(sepia, burn, backend):
    result = collect(sepia, backend, "--", "sh", "-c", f"{burn} 0.2 $(seq 3000) last; true")
    words = result.report("processes")["rows"][0]["command"].split()
    assert words[1:4] == ["0.2", "1", "2"] and words[-2:] == ["3000", "last"] and words.count("...") == 1
    assert len(" ".join(words)) <= 4101


@pytest.mark.parametrize("backend", ["perf", "bpf", "timer"])
def test_no_arguments_stores_none(sepia, burn, backend):
    result = collect(sepia, backend, "--no-arguments", "--", "sh", "-c", f"{burn} 0.1 {SECRET}; true")
    assert not any(SECRET.encode() in path.read_bytes() for path in result.path.iterdir())
    assert {(row["command"], row["arguments"]) for row in by_command(result).values()} == {("sh", "left out"),
                                                                                           ("burn", "left out")}
    assert result.summary()["command"] == "sh"


def test_no_arguments_shows_none(sepia, burn):
    result = sepia.collect("sh", "-c", f"{burn} 0.1 {SECRET}; true")
    for command in ("report processes", "report processes --format json", "report summary", "report hw-events",
                    "export svg", "export sql", "export callgrind", "report html"):
        assert SECRET not in sepia.run(*command.split(), "-r", result.path, "--no-arguments").stdout, command
    assert SECRET in sepia.run("report", "processes", "-r", result.path, "--format", "csv").stdout


def test_no_escape_sequence_in_an_argument_reaches_the_terminal(sepia, burn):
    result = sepia.collect(burn, "0.05", "\x1b]0;title\x07\n\x9b2J")
    for form in ("text", "csv", "json"):
        text = sepia.run("report", "processes", "-r", result.path, "--format", form, env={"COLUMNS": "200"}).stdout
        assert "title" in text and not set(text) & set("\x1b\x07\x9b")


@pytest.fixture
def running(burn, directory):
    """Starts a busy process through a wrapper, and returns its id once it runs its program."""
    started = []
    program = shutil.copy(burn, directory)

    def start(mark, *wrapper):
        started.append(subprocess.Popen([*wrapper, program, "100", mark]))
        wait_until(lambda: os.path.realpath(f"/proc/{started[-1].pid}/exe") == os.path.realpath(program))
        return started[-1].pid

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("backend", ["perf", "timer"])
def test_a_process_that_was_running_already(sepia, running, burn, backend):
    pid = running("attached")
    row, = collect(sepia, backend, "--pid", pid, "--", burn, "0.2").report("processes")["rows"]
    assert (row["pid"], row["parent_pid"], row["ran_on"]) == (pid, os.getpid(), True)
    assert row["command"].endswith("burn 100 attached") and row["began_earlier"] and row["start_seconds"] == 0


@AS_ROOT
@pytest.mark.parametrize("options", [[], ["--all-arguments"]])
def test_the_whole_machine_has_other_users_arguments_only_on_request(sepia, burn, options):
    """In a pid namespace, so that the machine is just these processes."""
    alone = ["unshare", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*alone, "true"]).returncode != 0:
        pytest.skip("no pid namespace can be made here")
    shutil.copy(burn, sepia.directory)
    (sepia.directory / "both").write_text(f"./burn 0.2 mine & setpriv --reuid=65534 ./burn 0.2 {SECRET}; wait")
    result = collect(sepia.under(*alone), "perf", "--system-wide", "-F", 200, *options, "--", "sh", "both")
    rows = Result(sepia, result.path).report("processes")["rows"]
    assert {(row["command"], row["arguments"]) for row in rows if row["program"] == "burn"} == {
        ("./burn 0.2 mine", "stored"), (f"./burn 0.2 {SECRET}", "stored") if options else ("burn", "other user's")}


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_an_import_has_the_tree_and_the_arguments_that_its_stacks_show(sepia, burn):
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "200", "--call-graph", "dwarf,32768", "--",
                    "env", "-i", "/bin/sh", "-c", f"{burn} 0.2 recorded; true"], cwd=sepia.directory, check=True,
                   env={"PATH": os.environ["PATH"], "HOME": str(sepia.directory)})
    sepia.run("import", "perf.data", "-r", "result")
    child, shell = Result(sepia, "result").report("processes")["rows"]
    assert (child["command"], child["parent_pid"]) == (f"{burn} 0.2 recorded", shell["pid"])
    assert (shell["program"], shell["earlier_programs"]) == ("sh", ["env"])


def test_an_old_result_has_names_and_cpu_time(sepia):
    old = Result(sepia, ROOT / "tests/compatibility/release-0.1.0/hotspots-continuous")
    report = old.report("processes")
    assert ({row["pid"]: row["cpu_seconds"] for row in report["rows"]} ==
            {row["pid"]: row["self_seconds"] for row in old.report("hotspots", "--group-by", "process")["rows"]})
    assert all(row["elapsed_seconds"] is None and row["parent_pid"] is None for row in report["rows"])
    assert "Only the name and the samples" in str(report["notes"])


@pytest.mark.parametrize("backend", ["perf", "timer"])
def test_a_target_that_mostly_waited_for_a_cpu_is_called_starved(sepia, running, backend):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    running("rival", *pinned)
    # It runs until the scheduler itself says that it has waited for half a second.
    script = "while read ran waited turns </proc/$$/schedstat && [ $waited -lt 500000000 ]; do :; done"
    if not os.path.exists("/proc/self/schedstat"):
        pytest.skip("this kernel keeps no account of waits for a CPU")
    summary = collect(sepia, backend, "--", *pinned, "nice", "-n", "15", "sh", "-c", script).summary()
    assert 0.45 <= summary["cpu_wait_seconds"] <= summary["elapsed_seconds"]
    assert "mostly waited" in str(summary["warnings"]) and "starved of a CPU" in str(summary["warnings"])
