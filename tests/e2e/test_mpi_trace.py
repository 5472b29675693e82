"""What `collect mpi-trace` stores of programs whose calls are known."""

import re
import subprocess
from collections import Counter

import pytest

from mpi_traces import SLOW, library
from sepia_cli import ROOT

STANDARD = pytest.param("standard", marks=SLOW)
NEWER = [pytest.param(name, marks=SLOW) for name in ("mpich5", "openmpi5")]
RING = [(0, 1), (1, 2), (2, 0)]
BINDINGS = {"mpif.h": [], "mpi": ["-DMODULE=mpi"], "mpi_f08": ["-DMODULE=mpi_f08", "-DF08"]}


@pytest.fixture(scope="module", params=["mpich", "openmpi", STANDARD, *NEWER])
def known(request, lasting):
    mpi = library(request.param)
    return mpi.trace(lasting, 3, mpi.build(lasting.directory, "known_messages.c"), result=f"known-{mpi.name}")


def test_every_rank_has_a_trace_and_samples_and_every_message_is_matched(known):
    assert [row["rank"] for row in known.of("rank")] == [0, 1, 2]
    assert re.fullmatch(r"(Open MPI v|MPICH (ABI )?Version: )[\d.]+", known.of("rank")[0]["library"])
    known.assert_all_is_matched()
    assert known.warnings() == [] and known.result.summary()["samples"] > 0
    assert known.counts(caller="main") == {"Init": (3, 0), "Comm_rank": (3, 0), "Barrier": (27, 0), "Finalize": (3, 0)}
    assert all("known_messages" in call["module"] for call in known.of())


def test_wildcards_get_their_sender_tag_and_size(known):
    assert known.counts(caller="ring") == {"Irecv": (15, 1200), "Send": (15, 1200), "Wait": (15, 0)}
    assert known.sent(caller="ring") == {(a, b, tag, 40 * (a + 1)): 1 for a, b in RING for tag in range(5)}


def test_a_call_has_the_times_of_the_programs_own_clock(known):
    own = known.result.printed_figures()
    receive, = known.of(caller="late_sender", rank=0)
    send, = known.of(caller="late_sender", rank=2)
    slack = 5000  # Two clocks are compared.
    assert own["before"] - slack < receive["enter"] < receive["leave"] < own["after"] + slack
    assert receive["leave"] - receive["enter"] > 0.9 * (own["after"] - own["before"])
    assert receive["enter"] < send["enter"] < receive["leave"]


def test_every_way_of_waiting_ends_its_requests(known):
    ways = ["Waitall", "Waitany", "Waitsome", "Testall", "Testany", "Testsome"]
    for step in ("receive", "send_done"):
        assert Counter(one["call"] for one in known.messages(step, caller="completions")) == {
            f"MPI_{way}": 6 for way in ways}


def test_each_start_of_a_persistent_request_is_a_message(known):
    assert known.sent(caller="persistent") == {(a, b, 40, 100): 3 for a, b in RING}
    assert known.counts(caller="persistent") == {"Recv_init": (3, 900), "Send_init": (3, 0), "Startall": (9, 900),
                                                 "Waitall": (12, 0), "Request_free": (6, 0)}


def test_a_matched_probe_takes_its_message(known):
    counts = known.counts(caller="probes")
    assert (counts["Mrecv"], counts["Imrecv"]) == ((3, 600), (3, 612))
    assert Counter(one["call"] for one in known.messages("post", caller="probes")) == {
        "MPI_Mprobe": 3, "MPI_Improbe": 3}


def test_failed_cancelled_and_null_calls_count_but_have_no_messages(known):
    assert known.counts(caller="no_messages") == {"Sendrecv": (3, 0), "Irecv": (3, 0), "Test": (3000, 0),
                                                  "Cancel": (3, 0), "Wait": (3, 0), "Send": (6, 0), "Bcast": (3, 0)}
    assert len(known.messages("cancelled")) == 3 and not known.sent(caller="no_messages")
    assert len(known.of(call="MPI_Test")) < 1500


def test_peers_are_ranks_of_the_world_on_any_communicator(known):
    assert known.sent(caller="communicators") == {**{(a, b, 70, 48): 2 for a, b in RING},
                                                  **{(a, b, 71, 12): 1 for a, b in RING}, (0, 2, 73, 16): 1}
    sends = known.messages("send", caller="communicators")
    assert len({send["communicator"] for send in sends}) == 4
    assert [send["members"] for send in sends if send["tag"] == 71] == [[2, 1, 0]] * 3
    assert [(one["peer"], one["bytes"], one["received"])
            for one in known.messages("collective", caller="communicators", call="MPI_Bcast")] == [
                (1, 0, 20), (1, 20, 0), (-2, 0, 0)]


def test_collectives_have_the_ints_that_each_rank_gave_and_got(known):
    volumes = {}
    for one in known.messages("collective", caller="collectives"):
        volumes.setdefault(one["call"][4:], []).append((one["bytes"] / 4, one["received"] / 4))
    assert volumes == {
        "Bcast": [(0, 7), (7, 0), (0, 7)], "Reduce": [(2, 0), (2, 2), (2, 0)], "Gather": [(2, 0), (2, 6), (2, 0)],
        "Gatherv": [(1, 0), (2, 6), (3, 0)], "Scatter": [(0, 4), (12, 4), (0, 4)], "Scatterv": [(0, 1), (6, 2), (0, 3)],
        "Allgather": [(2, 6)] * 3, "Allgatherv": [(1, 6), (2, 6), (3, 6)], "Alltoall": [(15, 15)] * 3,
        "Alltoallv": [(3, 6), (6, 6), (9, 6)], "Alltoallw": [(3, 6), (6, 6), (9, 6)],
        "Reduce_scatter": [(6, 1), (6, 2), (6, 3)], "Reduce_scatter_block": [(6, 2)] * 3, "Scan": [(3, 3)] * 3,
        "Iallreduce": [(1, 1)] * 3, "Cart_create": [(0, 0)] * 3, "Neighbor_alltoall": [(12, 12)] * 3}


def test_the_librarys_own_calls_inside_windows_and_files_are_left_out(known):
    assert known.counts(caller="windows_and_files") == {
        "Win_allocate": (3, 0), "Win_fence": (6, 0), "Put": (3, 132), "Win_free": (3, 0), "File_open": (3, 0),
        "File_write_at_all": (3, 1200), "File_close": (3, 0)}


@pytest.mark.parametrize("name, flags", [
    pytest.param(name, flags, id=f"{binding}-{name}", marks=[] if binding == everyday else SLOW)
    for name, everyday in (("mpich", "mpif.h"), ("openmpi", "mpi_f08")) for binding, flags in BINDINGS.items()])
def test_fortrans_calls_count_once_at_their_own_sites(sepia, name, flags):
    mpi = library(name)
    trace = mpi.trace(sepia, 2, mpi.build(sepia.directory, "known_messages.F90", *flags))
    assert trace.counts() == {
        "Init": (2, 0), "Comm_rank": (2, 0), "Comm_dup": (2, 0), "Irecv": (8, 480), "Isend": (8, 480),
        "Waitall": (10, 0), "Barrier": (2, 0), "Send": (1, 28), "Recv": (1, 28), "Gatherv": (2, 12),
        "Allreduce": (2, 24), "File_open": (2, 0), "File_close": (2, 0), "Finalize": (2, 0)}
    assert trace.sent() == {**{(a, 1 - a, tag, 40 * (a + 1)): 1 for a in (0, 1) for tag in range(1, 5)},
                            (1, 0, 9, 28): 1}
    trace.assert_all_is_matched()
    assert all("known_messages" in call["module"] for call in trace.of())
    assert trace.of(call="MPI_Recv")[0]["leave"] - trace.of(call="MPI_Barrier", rank=1)[0]["leave"] > 0.299e9
    assert (sepia.directory / "named in Fortran").exists()


@pytest.mark.parametrize("name", ["mpich", STANDARD])
def test_large_counts_persistent_collectives_and_isendrecv(sepia, name):
    mpi = library(name)
    trace = mpi.trace(sepia, 2, mpi.build(sepia.directory, "newer_calls.c"))
    trace.assert_all_is_matched()
    assert trace.sent() == {(0, 1, 3, 20): 1, (1, 0, 3, 20): 1}
    assert [(one["bytes"], one["received"]) for one in trace.messages("collective", rank=1)] == [
        (0, 0), (8, 12), (0, 36), (0, 36)]


@pytest.mark.parametrize("backend", [pytest.param("perf", marks=SLOW), "timer"])
def test_mpi4py_whose_library_dlopen_keeps_to_itself(sepia, backend):
    script = """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        if world.rank == 0:
            world.Send(bytearray(100), 1, tag=1)
            world.send("pickled", 1, tag=2)
        else:
            world.Recv(bytearray(100), 0)
            assert world.recv() == "pickled"
        """
    trace = library("openmpi").trace(sepia, 2, "/usr/bin/python3", "-c", script, options=["--backend", backend])
    trace.assert_all_is_matched()
    assert trace.sent()[0, 1, 1, 100] == 1 and trace.sent().total() == 2
    assert all("mpi4py" in call["module"] for call in trace.of(call="MPI_Send"))


def test_the_table_has_the_arguments_of_mpichs_header():
    def expanded(compiler, text):
        return subprocess.run([compiler, "-E", "-P", "-I", ROOT, "-"], input=text, capture_output=True, text=True,
                              check=True).stdout

    declared = {name: 0 if listed == "void" else listed.count(",") + 1 for name, listed in
                re.findall(r"\bint MPI_(\w+)\((.*?)\)", expanded("mpicc.mpich", "#include <mpi.h>"), re.DOTALL)}
    table = re.findall(r"@(\w+) (\d+) (\w+)", expanded("cc", """
        #include "runtime/mpi/functions.h"
        #define SEPIA_MPI_TRACED(Name, name, arguments, shape, at, role, mode, width) @Name arguments width
        #define SEPIA_MPI_TIMED(Name, name, arguments, role, width) @Name arguments width
        #include "runtime/mpi/functions.def"
        """))
    assert {name for name, _, _ in table} - set(declared) == {"Buffer_flush"}  # Of MPI 4.1.
    for name, arguments, width in table:
        if name in declared:
            assert (int(arguments), width == "LARGE") == (declared[name], f"{name}_c" in declared), name
            assert declared.get(f"{name}_c", int(arguments)) == int(arguments), name
