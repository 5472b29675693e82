"""The second run of `collect roofline`: its counts are those of the arithmetic, and it harms nothing."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import counted_programs
import random_assembly
from counted_programs import CPU_FLAGS, INSTRUCTION_SETS
from sepia_cli import WORKLOADS, wait_until

FAMILY = WORKLOADS / "counted-family"
PLUGIN = WORKLOADS / "counted-plugin.so"
CALLS = 100_000
OFTEN = ["-F", 10000]
slow = pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="set SEPIA_SLOW_TESTS=1")


def count(sepia, *command, options=(), **run_options):
    """As `collect roofline`, without the seconds that measuring the roofs takes."""
    if "input" not in run_options:
        run_options.setdefault("stdin", subprocess.DEVNULL)
    return sepia.collect(*command, options=[*OFTEN, "--call-counts", *options], **run_options)


def count_unharmed(sepia, *command):
    plain = subprocess.run(command, capture_output=True, cwd=sepia.directory, check=True).stdout
    result = count(sepia, *command, text=False, errors=None)
    assert plain and result.process.stdout == 2 * plain
    return result


def calls_in(result, *options):
    return {row["function"]: row["calls"] for row in result.report("hotspots", *options)["rows"]}


def by_function(rows):
    return {row["function"]: row for row in rows}


def busiest_loop(report, function):
    loops = [loop for loop in report["loops"] if loop["host_function"] == function]
    return max(loops, key=lambda loop: loop["iterations"])


@pytest.mark.parametrize("instruction_set", [pytest.param(name, marks=[slow] * (name == "sse"))
                                             for name in INSTRUCTION_SETS])
@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=slow)])
def test_kernels_have_the_counts_of_their_arithmetic(sepia, compiler, instruction_set):
    if INSTRUCTION_SETS[instruction_set][0] not in CPU_FLAGS or not shutil.which(compiler):
        pytest.skip(f"needs {compiler}, and a CPU with {instruction_set}")
    result = count_unharmed(sepia, counted_programs.build_kernels(sepia.directory, compiler, instruction_set), "2")
    for (kernel, figure), (counted, expected) in counted_programs.kernel_figures(
            result.report("roofline"), instruction_set, 2).items():
        assert counted == pytest.approx(expected, rel=0.01 if figure in ("flops", "bytes") else 0), (kernel, figure)


@pytest.mark.parametrize("program", ["counted", "counted-fixed"])
def test_tables_exceptions_longjmp_and_faults_work_in_moved_code(sepia, program):
    result = count_unharmed(sepia, WORKLOADS / program)
    report = result.report("roofline", "--limit", 0)
    calls = calls_in(result)
    expected = {"with_switch": 10**6, "with_computed_goto": 10**6, "jumper": 10**6, "with_setjmp": 10**6, "catcher": 1,
                "thrower": 2 * 10**6, "unwound": 2 * 10**6, "depth_of_stack": 1, "guarded_writes": 10, "faulting": None}
    assert {name: calls[name] for name in expected} == expected
    trips = {"with_switch": (10**6, 16 * 10**6), "thrower": (1_998_000, 8 * 1_998_000),
             "guarded_writes": (10, 5 * 10**7)}
    for name, (entries, iterations) in trips.items():
        loop = busiest_loop(report, name)
        assert (loop["entries"], loop["iterations"]) == (entries, iterations), name


def test_a_stripped_program_has_the_same_counts(sepia):
    subprocess.run(["strip", "-o", sepia.directory / "bare", WORKLOADS / "counted-fixed"], check=True)
    symbols = subprocess.run(["nm", WORKLOADS / "counted-fixed"], capture_output=True, text=True).stdout
    calls = calls_in(count_unharmed(sepia, "./bare"))
    for name, expected in {"with_switch": 10**6, "with_computed_goto": 10**6, "unwound": 2 * 10**6}.items():
        assert calls[f"bare+{int(re.search(rf'(.*) T {name}$', symbols, re.MULTILINE)[1], 16):#x}"] == expected


def test_assembly_keeps_its_flags_and_red_zone_and_what_cannot_be_counted_is_named(sepia):
    result = count_unharmed(sepia, WORKLOADS / "counted-by-hand")
    rounds = 500_000
    calls = calls_in(result)
    for name in "keeps_flags", "keeps_red_zone", "answers_in_flags", "crowds_its_calls", "changes_a_global":
        assert calls[name] == rounds, name
    assert (calls["was_split"], calls["was_inlined"]) == (rounds, rounds)
    assert (calls["steps_on"], calls["owns_the_tail"]) == (5 * rounds, rounds)
    assert calls["holds_a_table"] is None and calls["computes_its_target"] is None
    assert "it holds data" in sepia.run("report", "roofline", "-r", result.path, "--limit", 0).stdout

    report = result.report("roofline", "--limit", 0)
    rows = by_function(report["rows"])
    returning = 8
    assert rows["copies_and_scans"]["bytes"] == rounds * (2 * 64 + 10 + returning)
    assert busiest_loop(report, "uses_loop_instruction")["iterations"] == rounds * 25
    if "avx2" in CPU_FLAGS:
        assert rows["moves_three_lanes"]["bytes"] == rounds * (2 * 3 * 4 + returning)
    if "avx512f" in CPU_FLAGS:
        masked = rows["adds_five_lanes"]
        assert (masked["flops"], masked["bytes"]) == (rounds * 2 * 5, rounds * (2 * 5 * 8 + returning))


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=slow) for seed in range(2, 21))])
def test_random_flow_graphs_have_the_counts_that_they_keep_themselves(sepia, seed):
    sources = random_assembly.write_program(sepia.directory, seed)
    subprocess.run(["gcc", "-O1", *sources, "-o", "graphs"], cwd=sepia.directory, check=True)
    result = count_unharmed(sepia, "./graphs")
    own = {name: (int(flops), int(calls))
           for name, flops, calls, _ in map(str.split, result.process.stdout.decode().splitlines())}
    counted = {row["function"]: (row["flops"], row["calls"]) for row in result.report("roofline", "--limit", 0)["rows"]
               if row["function"] in own and row["calls"] is not None}
    assert len(counted) >= 8 and counted == {name: own[name] for name in counted}


def test_threads_forks_and_execs_are_counted_for_an_ordinary_user(ordinary_user):
    program = ordinary_user.copy_workload("counted-family")
    before = program.read_bytes(), program.stat().st_mtime_ns
    result = count(ordinary_user, program, "all")
    assert calls_in(result)["work"] == 4 * CALLS + 4 * CALLS
    assert "divided" not in result.process.stderr
    assert (program.read_bytes(), program.stat().st_mtime_ns) == before


def test_a_library_is_counted_each_time_that_it_is_opened(sepia):
    assert calls_in(count(sepia, FAMILY, "library", PLUGIN))["plugin_work"] == 2 * CALLS


def test_a_library_that_takes_the_counters_register_keeps_its_memory(sepia):
    result = count(sepia, FAMILY, "library", WORKLOADS / "counted-segment.so")
    assert calls_in(result)["work"] is None
    assert "exited with status" not in result.process.stderr


@pytest.mark.parametrize("mode, words, rounds", [
    ("other-status", "status 0 and the counted one with 1", 1), ("other-code", "different work", 3),
    ("less-work", "different work", 1), ("more-work", "different work", 51)])
def test_runs_that_differ_are_told_of_and_no_count_is_divided_by_a_time(sepia, mode, words, rounds):
    result = count(sepia, FAMILY, mode)
    assert words in " ".join(result.process.stderr.split())
    report = result.report("roofline")
    row = by_function(report["rows"])["work"]
    assert words in str(report) and row["calls"] == rounds * CALLS
    assert {row[key] for key in row if key.endswith("per_second")} == {None}


def test_a_file_as_input_is_rewound_and_a_pipe_is_warned_of_first(sepia):
    (sepia.directory / "input").write_text("ABC")
    with open(sepia.directory / "input", "rb", buffering=0) as file:
        file.read(1)
        rewound = count(sepia, FAMILY, "input", stdin=file).process
    assert rewound.stdout == "66\n66\n" and "/dev/null" not in rewound.stderr
    piped = count(sepia, "sh", "-c", f"{FAMILY} input >&2", input="ABC", result="piped", options=["-q"]).process
    assert re.fullmatch(r"sepia: .* runs twice.*\nsepia: .*second run reads /dev/null.\n65\n-1\n", piped.stderr)


def test_a_daemon_that_outlives_the_command_runs_on(sepia):
    count(sepia, FAMILY, "daemon", PLUGIN)
    (sepia.directory / "go-on").touch()
    wait_until((sepia.directory / "has-survived").exists)


def start_waiting(sepia):
    result = sepia.start(FAMILY, "waits", PLUGIN, options=[*OFTEN, "--call-counts"], stdin=subprocess.DEVNULL)
    wait_until((sepia.directory / "is-waiting").exists)
    return result


def test_the_command_and_the_samples_outlive_a_killed_collector(sepia):
    result = start_waiting(sepia)
    result.process.kill()
    result.process.wait()
    (sepia.directory / "go-on").touch()
    wait_until((sepia.directory / "has-survived").exists)
    assert "work" in result.seconds_by_function()


def test_a_request_to_end_reaches_the_second_run_and_keeps_its_counts(sepia):
    result = start_waiting(sepia)
    result.process.send_signal(signal.SIGTERM)
    assert "A run was interrupted" in result.process.communicate()[1]
    assert calls_in(result)["work"] == CALLS


def test_the_second_run_stops_and_goes_on_as_a_job(sepia):
    result = start_waiting(sepia)
    [command] = Path(f"/proc/{result.process.pid}/task/{result.process.pid}/children").read_text().split()
    os.kill(int(command), signal.SIGSTOP)
    wait_until(lambda: Path(f"/proc/{command}/stat").read_text().split()[2] == "t")
    (sepia.directory / "go-on").touch()
    with pytest.raises(subprocess.TimeoutExpired):
        result.process.wait(0.3)
    assert not (sepia.directory / "has-survived").exists()
    os.kill(int(command), signal.SIGCONT)
    result.process.communicate()
    assert calls_in(result)["work"] == 2 * CALLS


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to make a setuid program")
def test_a_setuid_program_keeps_its_privileges_in_the_second_run(ordinary_user):
    Path(shutil.copy("/usr/bin/id", ordinary_user.directory)).chmod(0o4755)
    plain = subprocess.run([*ordinary_user.prefix, "./id", "-u"], cwd=ordinary_user.directory, capture_output=True)
    result = count(ordinary_user, "sh", "-c", "./id -u")
    assert result.process.stdout == 2 * plain.stdout.decode()
    assert "leave out the process id" in result.process.stderr


def test_calls_reach_the_callers_report_callgrinds_format_and_vtunes_spelling(sepia):
    sepia.run("-collect", "hotspots", "-knob", "enable-call-counts=true", "-knob", "sampling-interval=0.1",
              "-r", "knob", "--", WORKLOADS / "counted", stdin=subprocess.DEVNULL)
    sheet = sepia.run("-report", "hotspots", "-format", "csv", "-r", "knob").stdout
    assert "Call Count" in sheet and re.search(r"^with_switch\W.*\b1000000\b", sheet, re.MULTILINE)
    callers = sepia.run("report", "callers", "-r", "knob", "--function", "thrower").stdout
    assert re.search(r"Calls:? +2,000,000", callers) and re.search(r"2,000,000 .* unwound", callers)
    exported = sepia.run("export", "callgrind", "-r", "knob", "-o", "-").stdout
    number = re.search(r"fn=(\(\d+\)) thrower$", exported, re.MULTILINE)[1]
    assert sum(map(int, re.findall(rf"cfn={re.escape(number)}.*\ncalls=(\d+)", exported))) == 2 * 10**6
    # Counts are of the whole run, so a part of it has none.
    assert "Calls" not in sepia.run("report", "hotspots", "-r", "knob", "--time-filter", "0:0.1").stdout


def test_a_target_that_cannot_be_run_twice_is_refused(sepia):
    refused = sepia.run("collect", "roofline", "--pid", os.getpid(), status=125)
    assert "runs a command twice" in refused.stderr and not list(sepia.directory.iterdir())


@slow
@pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="needs libmpich-dev")
def test_an_mpi_job_is_counted_around_its_launcher_and_refused_inside(sepia):
    (sepia.directory / "job.c").write_text("""#include <mpi.h>
        __attribute__((noipa)) void work(void) { for (volatile int trip = 0; trip < 100000; ++trip) {} }
        int main(void) { MPI_Init(0, 0); for (int call = 0; call < 500; ++call) work(); return MPI_Finalize(); }""")
    subprocess.run(["mpicc.mpich", "-O1", "job.c", "-o", "job"], cwd=sepia.directory, check=True)
    launcher = ["mpirun.mpich", "-n", "2"]
    assert calls_in(count(sepia, *launcher, "./job"))["work"] == 2 * 500
    inside = count(sepia.under(*launcher), "./job", result="inside", status=None)
    assert "Put the launcher inside" in inside.process.stderr


@slow
@pytest.mark.parametrize("program", counted_programs.REAL)
def test_real_programs_print_the_same_and_have_most_of_their_time_counted(sepia, program):
    if program == "OpenBLAS" and "libopenblas.so" not in subprocess.getoutput("/sbin/ldconfig -p"):
        pytest.skip("needs libopenblas-dev")
    result = count_unharmed(sepia, *counted_programs.REAL[program](sepia.directory, 1))
    assert counted_programs.counted_share(result.report("hotspots", *counted_programs.AS_COMPILED)) >= 0.9
    assert b"divided" not in result.process.stderr


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
@pytest.mark.parametrize("program, module", [("xz", "liblzma"), pytest.param("sqlite3", "libsqlite3", marks=slow)])
def test_calls_are_those_that_callgrind_counts(sepia, program, module):
    command = counted_programs.REAL[program](sepia.directory, 1)
    subprocess.run([*counted_programs.CALLGRIND, *command], cwd=sepia.directory, capture_output=True, check=True)
    # Chance decides which of the functions that hardly run get a sample, and each run should compare the same.
    hot = [row for row in count_unharmed(sepia, *command).report("hotspots")["rows"] if row["samples"] >= 3]
    pairs = counted_programs.compared_calls({"rows": hot}, sepia.directory, module)
    assert len(pairs) >= 5 and {name: pair for name, pair in pairs.items() if pair[0] != pair[1]} == {}
