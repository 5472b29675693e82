"""`report mpi` and the exports: of real jobs, and of a generated ring in which every count is known."""

import json
import subprocess
from collections import Counter

import pytest

from mpi_traces import SLOW, library
from sepia_cli import WORKLOADS, Result, wait_until

STEPS = 40
RING = {**{(rank, (rank + 1) % 4): (STEPS, STEPS * 4096) for rank in range(4)},
        **{(rank, (rank - 1) % 4): (STEPS, STEPS * 512) for rank in range(4)}}


@pytest.fixture(scope="module")
def ring(lasting):
    """Four ranks on two hosts, whose clocks are 0.7 ms apart."""
    subprocess.run([WORKLOADS.parent / "make_mpi_job", lasting.directory / "ring", "4", str(STEPS), "2"], check=True)
    return Result(lasting, "ring")


def matrix(report):
    return {(row["from"], row["to"]): (row["count"], row["bytes"]) for row in report["messages"]}


def otf2_messages(result):
    """Exports the result, and has python3-otf2 pair its messages. Gives the matrix, and the least time on the way."""
    otf2 = pytest.importorskip("otf2")
    archive = result.write("export", "otf2") / "traces.otf2"
    printed = subprocess.run(["otf2-print", "-Werror", "--show-all", archive], capture_output=True, text=True)
    assert (printed.returncode, printed.stderr, "INVALID" in printed.stdout) == (0, "", False)
    sent, received = {}, {}
    with otf2.reader.open(str(archive)) as trace:
        for location, event in trace.events:
            is_send = isinstance(event, (otf2.events.MpiSend, otf2.events.MpiIsend))
            if not is_send and not isinstance(event, (otf2.events.MpiRecv, otf2.events.MpiIrecv)):
                continue
            peer = event.communicator.location(event.receiver if is_send else event.sender)
            ends = [int(end.group.name.split()[-1]) for end in ((location, peer) if is_send else (peer, location))]
            key = (*ends, id(event.communicator), event.msg_tag, event.msg_length)
            (sent if is_send else received).setdefault(key, []).append(event.time)
    assert {key: len(times) for key, times in sent.items()} == {key: len(times) for key, times in received.items()}
    counts, sizes = Counter(), Counter()
    for key, times in sent.items():
        counts[key[:2]] += len(times)
        sizes[key[:2]] += len(times) * key[-1]
    quickest = min(end - start for key in sent for start, end in zip(sent[key], received[key]))
    return {pair: (counts[pair], sizes[pair]) for pair in counts}, quickest


def test_the_report_has_the_rings_calls_and_messages(sepia, ring):
    report = ring.report("mpi")
    assert matrix(report) == RING
    assert {row["call"]: (row["calls"], row["bytes"]) for row in report["rows"]} == {
        "MPI_Init": (4, 0), "MPI_Irecv": (8 * STEPS, 4 * STEPS * 4608), "MPI_Isend": (8 * STEPS, 4 * STEPS * 4608),
        "MPI_Waitall": (4 * STEPS, 0), "MPI_Allreduce": (STEPS, 8 * STEPS), "MPI_Finalize": (4, 0)}
    assert report["clock_correction_seconds"] == pytest.approx(0.0007, abs=5e-6)
    assert (report["received_before_sent"], report["warnings"]) == (0, [])
    assert sepia.run("report", "mpi", "-r", ring.path, "--format", "csv").stdout.startswith("seconds,calls,bytes,call")


def test_otf2_has_the_same_messages_and_none_arrives_before_it_is_sent(sepia, ring):
    messages, quickest = otf2_messages(ring)
    assert (messages, quickest >= 0) == (RING, True)
    again = sepia.run("export", "otf2", "-r", ring.path, "-o", f"{ring.path}.otf2", status=125)
    assert "is there already" in again.stderr
    assert "-o DIR" in sepia.run("export", "otf2", "-r", ring.path, status=125).stderr


def test_the_trace_has_each_call_and_a_flow_for_each_message(ring):
    events = json.loads(ring.write("export", "trace").read_text())["traceEvents"]
    assert sum(event["ph"] == "X" and event["name"] == "MPI_Isend" for event in events) == 8 * STEPS
    starts, ends = ({event["id"]: event["ts"] for event in events if event["ph"] == phase} for phase in "sf")
    assert len(starts) == 8 * STEPS and all(ends[flow] >= start for flow, start in starts.items())


def test_a_result_without_a_trace_is_refused_with_the_fix(sepia):
    result = sepia.collect("true")
    for command in (["report", "mpi"], ["export", "otf2", "-o", "archive"]):
        assert "collect mpi-trace" in sepia.run(*command, "-r", result.path, status=125).stderr


def traced(sepia, lasting, name, ranks, *arguments, source="late_rank.c"):
    mpi = library(name)
    result = mpi.launch(sepia, ranks).collect(mpi.build(lasting.directory, source), *arguments, analysis="mpi-trace")
    result.sepia = sepia  # Reports need no launcher.
    return result


@pytest.mark.parametrize("name", ["mpich", pytest.param("openmpi", marks=SLOW)])
def test_the_first_screen_names_the_late_rank_and_its_function(sepia, lasting, name):
    result = traced(sepia, lasting, name, 4)
    assert "Late rank rank 2, in refine." in " ".join(" ".join(result.process.stderr.splitlines()[:24]).split())
    report = result.report("mpi")
    assert (report["critical_path"][0]["rank"], report["unmatched_messages"], report["unfinished"]) == (2, 0, [])
    assert ("late-rank", "refine") in [(row["kind"], row["function"]) for row in result.report("advice")["rows"]]


@pytest.mark.parametrize("name", [pytest.param("mpich", marks=SLOW), "openmpi"])
def test_a_late_sender_has_the_wait_that_the_program_timed(sepia, lasting, name):
    result = traced(sepia, lasting, name, 2, "sender")
    [wait] = [row for row in result.report("mpi")["wait_states"] if row["kind"] == "late sender"]
    assert (wait["rank"], wait["caused_by_rank"], wait["function"]) == (1, 0, "prepare")
    assert wait["seconds"] == pytest.approx(result.printed_figures()["waited"], rel=0.1)


@pytest.mark.parametrize("name", [pytest.param("mpich", marks=SLOW), "openmpi"])
def test_every_kind_of_message_is_matched_and_exported(sepia, lasting, name):
    result = traced(sepia, lasting, name, 3, source="known_messages.c")
    report = result.report("mpi")
    assert (report["matched_messages"], report["unmatched_messages"]) == (report["sent_messages"], 0)
    assert otf2_messages(result)[0] == matrix(report)


def test_a_deadlock_is_readable_while_the_job_hangs(sepia, lasting):
    mpi = library("mpich")
    result = mpi.launch(sepia, 3).start(mpi.build(lasting.directory, "late_rank.c"), "deadlock", analysis="mpi-trace")
    result.sepia = sepia

    def is_told():
        assert result.process.poll() is None
        shown = sepia.run("report", "mpi", "-r", result.path, "--format", "json", status=None)
        report = json.loads(shown.stdout) if shown.returncode == 0 else {}
        return report.get("deadlock") and sum(row["in_call"] for row in report["unfinished"]) == 3

    try:
        wait_until(is_told)
        report = result.report("mpi")
    finally:
        result.process.terminate()
        result.process.communicate()
    assert report["deadlock"] == "rank 0 waits in MPI_Recv for rank 1, which waits in MPI_Recv for rank 0"
    assert [(row["call"], row["waits_for"]) for row in report["unfinished"]] == [
        ("MPI_Recv", "rank 1 to send tag 7"), ("MPI_Recv", "rank 0 to send tag 7"),
        ("MPI_Barrier", "ranks 0-1 to join")]
