"""`collect mpi-trace` with threads, deadlocks, deaths, limits, and programs that it cannot trace."""

import os
import signal
import subprocess
from collections import Counter

import pytest

from mpi_traces import SLOW, SOURCES, Trace, library
from sepia_cli import WORKLOADS, Result, wait_until

MPICH = library("mpich")
OPEN_MPI = library("openmpi")
OFTEN = ["-F", 2000]  # At the default rate, some milliseconds of work may get no sample.


def awkward(lasting, mpi=MPICH):
    return mpi.build(lasting.directory, "awkward.c")


def alone(sepia, *command, **more):
    return Trace(sepia.collect(*command, analysis="mpi-trace", **more))


@pytest.mark.parametrize("mpi", [pytest.param(MPICH, marks=SLOW), OPEN_MPI], ids=["mpich", "openmpi"])
def test_threads_call_at_once_and_end_each_others_requests(sepia, lasting, mpi):
    trace = mpi.trace(sepia, 2, awkward(lasting, mpi), "threads", 500)
    trace.assert_all_is_matched()
    assert sorted(Counter(call["thread"] for call in trace.of(rank=0, call="MPI_Isend")).values()) == [500] * 3
    assert [one["tag"] for one in trace.messages("receive", rank=1, call="MPI_Wait")] == [100, 101, 102]


def test_ended_threads_give_their_lanes_back_and_a_forked_child_is_no_rank(sepia, lasting):
    trace = alone(sepia, awkward(lasting), "short-threads", 600)
    assert trace.counts()["Comm_size"] == (600, 0) and trace.warnings() == []


def test_the_launcher_itself_may_be_the_command_and_a_second_job_is_named(sepia, lasting):
    job = f"mpirun.mpich -n 2 {awkward(lasting)} calls"
    trace = alone(sepia, "sh", "-c", f"{job} 10; {job} 7")
    assert trace.counts()["Send"] == (20, 120) and len(trace.of("rank")) == 2
    assert "Only the first MPI job" in trace.warnings()[0]


@pytest.mark.parametrize("backend", ["perf", "timer"])
def test_an_ordinary_user_gets_calls_sites_and_samples(ordinary_user, backend):
    program = MPICH.build(ordinary_user.directory, "awkward.c")
    trace = alone(ordinary_user, program, "polls", 300_000, options=["--backend", backend, *OFTEN])
    assert trace.counts()["Iprobe"] == (900_000, 0) and len(trace.of()) < 10_000
    assert {call["module"] for call in trace.of()} == {str(program)}
    assert trace.result.seconds_by_function("total")["MPI_Iprobe"] > 0


def test_a_deadlock_is_readable_after_its_collectors_are_killed(sepia, lasting):
    def last_calls():
        trace = Trace(Result(sepia, "result"))
        return [[(call["call"], call["is_unfinished"],
                  [(one["step"], one["peer"], one["tag"]) for one in call["messages"]])
                 for call in trace.of(rank=rank)[-1:]] for rank in (0, 1)]

    stuck = [[("MPI_Recv", True, [("awaits_receive", 1, 5)])], [("MPI_Test", False, [("awaits_receive", 0, 6)])]]
    job = MPICH.launch(sepia, 2).start(awkward(lasting), "deadlock", 20, analysis="mpi-trace")
    try:
        wait_until(lambda: last_calls() == stuck)
    finally:
        job.process.kill()  # Its proxy then kills every rank, with its collector.
        job.process.communicate()
    assert last_calls() == stuck and Trace(Result(sepia, "result")).counts()["Send"] == (40, 240)


def test_a_rank_that_is_killed_keeps_its_last_calls(sepia, lasting):
    trace = MPICH.trace(sepia, 2, awkward(lasting), "death", 20, status=None)
    assert trace.counts(rank=1)["Wait"] == (20, 0) and not trace.of(rank=1, is_unfinished=True)


def test_past_the_limit_totals_stay_exact(sepia, lasting):
    rounds = 100_000
    trace = alone(sepia, awkward(lasting), "calls", rounds, options=["--trace-limit", "20K"])
    assert trace.counts() == {"Init_thread": (1, 0), "Comm_rank": (1, 0), "Irecv": (rounds, 6 * rounds),
                              "Send": (rounds, 6 * rounds), "Wait": (rounds, 0), "Finalize": (1, 0)}
    assert trace.sent().total() + sum(row["count"] for row in trace.of("sent")) == rounds
    assert 0 < trace.sent().total() < rounds / 2
    assert any("reached its limit of 20" in warning and " s. From then on" in warning for warning in trace.warnings())


@SLOW
def test_a_rank_goes_on_without_a_collector_that_has_stopped(sepia, lasting):
    job = sepia.start("sh", "-c", f"read go; {awkward(lasting)} calls 100000", analysis="mpi-trace",
                      stdin=subprocess.PIPE)
    job.wait_until_collecting()
    os.kill(job.process.pid, signal.SIGSTOP)
    print(file=job.process.stdin, flush=True)
    assert job.process.stdout.readline().startswith("wall")
    os.kill(job.process.pid, signal.SIGCONT)
    job.process.communicate()
    trace = Trace(job)
    assert trace.of("gap") and trace.of(call="MPI_Send") and not trace.of(is_unfinished=True)
    assert any("ends early" in warning for warning in trace.warnings())


@SLOW
def test_calls_are_traced_after_an_error_handler_has_thrown(sepia):
    trace = OPEN_MPI.trace(sepia, 1, OPEN_MPI.build(sepia.directory, "throwing.cpp"))
    assert trace.counts() == {"Init": (1, 0), "Bcast": (1, 4096), "Finalize": (1, 0)}


@SLOW
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can have a mount namespace everywhere")
def test_times_are_right_where_the_kernel_does_not_trust_the_time_stamp_counter(sepia):
    (sepia.directory / "source").write_text("kvm-clock\n")
    pretend = 'mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource && exec "$@"'
    trace = MPICH.trace(sepia.under("unshare", "--mount", "sh", "-c", pretend, "sh"), 3,
                        MPICH.build(sepia.directory, "known_messages.c"))
    own = trace.result.printed_figures()
    receive, = trace.of(caller="late_sender", rank=0)
    assert own["before"] < receive["enter"] < trace.of(caller="late_sender", rank=2)[0]["enter"]
    assert trace.of(caller="late_sender", rank=2)[0]["enter"] < receive["leave"] < own["after"]


def test_an_unknown_library_is_left_alone_and_named(sepia):
    source = SOURCES / "unknown_library.c"
    subprocess.run(f"cc -shared -fPIC -DLIBRARY {source} -o libodd.so && cc {source} -o odd $PWD/libodd.so", shell=True,
                   check=True, cwd=sepia.directory)
    printed = "1 2 3 4 5 6 7 8 9 10 11 12\n"
    trace = alone(sepia, "./odd", options=OFTEN, status=len(printed))
    assert trace.result.process.stdout == printed and trace.rows == []
    warning, = trace.warnings()
    assert "libodd.so is unknown" in warning and trace.result.seconds_by_function()["main"] > 0


def test_a_weak_reference_to_a_function_that_the_library_lacks_stays_null(sepia, lasting):
    for mpi in (OPEN_MPI, MPICH):
        command = [awkward(lasting, mpi), "weak", "0"]
        bare = subprocess.run([*mpi.launcher, "-n", "1", *command], capture_output=True, text=True, check=True).stdout
        assert mpi.trace(sepia, 1, *command, result=mpi.name).result.process.stdout == bare


@pytest.mark.parametrize("command, words", [(["true"], "no call of MPI_Init was seen"),
                                            ([WORKLOADS / "heap-static"], "statically linked")])
def test_the_summary_says_why_there_is_no_trace(sepia, command, words):
    warning, = alone(sepia, *command, status=None).warnings()
    assert words in warning


@pytest.mark.parametrize("arguments, words", [
    (["mpi-trace", "--pid", os.getpid()], "preloads a library"),
    (["mpi-trace", "--continuous", "-r", "x", "--", "true"], "leave out --continuous"),
    (["hotspots", "--trace-limit", 5, "--", "true"], "goes with: collect mpi-trace"),
    (["mpi-trace", "--trace-limit", "much", "--", "true"], "--trace-limit takes MiB")],
    ids=["pid", "continuous", "hotspots", "size"])
def test_a_request_that_cannot_be_traced_is_refused(sepia, arguments, words):
    assert words in sepia.run("collect", *arguments, status=125).stderr
