"""Ranks under Debian's MPICH and Open MPI, and under other launchers' variables."""

import os
import signal
import subprocess

import pytest

import chance
from sepia_cli import BACKEND, ROOT, WORKLOADS, Result, wait_until

# Where PoCL is installed, hwloc would load it into each rank, with its threads and its handler of SIGSEGV.
LAUNCHERS = {"mpich": ["env", "HWLOC_COMPONENTS=-opencl", "mpirun.mpich"],
             "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]}
WITH_LINES = WORKLOADS / "shares-debug-frame"


@pytest.fixture(scope="module", params=LAUNCHERS)
def mpi(request, lasting):
    """A launcher, and the program that was built for it."""
    program = lasting.directory / f"two-ranks-{request.param}"
    subprocess.run([f"mpicc.{request.param}", "-O2", "-o", program, ROOT / "tests/wait_workloads/two_ranks.c"],
                   check=True)
    return [*LAUNCHERS[request.param], "-n", "2"], program


def launch(sepia, launcher, *command, **more):
    launched = sepia.under(*launcher).collect(*command, **more)
    launched.sepia = sepia  # Reports need no launcher.
    return launched


def as_rank(sepia, rank, job="7", size=3):
    return sepia.under("env", f"SLURM_PROCID={rank}", f"SLURM_NTASKS={size}", f"SLURM_JOB_ID={job}", "SLURM_STEP_ID=0")


@pytest.mark.parametrize("backend", [BACKEND, "timer"])
def test_two_ranks_have_their_own_work_and_the_imbalance_is_named(sepia, mpi, backend):
    result = launch(sepia, mpi[0], mpi[1], "twice", options=["--backend", backend])
    rows = result.report("hotspots", "--group-by", "rank", "--filter", "stack=solve")["rows"]
    least, mean, most = map(result.about, (0.4, 1, 1.6))
    assert {row["rank"]: row["self_seconds"] for row in rows} == {0: most, 1: least}

    report = result.report("ranks")
    solve = next(row for row in report["functions"] if row["function"] == "solve")
    assert [solve[f"rank_{figure}_seconds"] for figure in ("min", "mean", "max")] == [least, mean, most]
    assert (report["slowest_rank"], report["imbalanced"], solve["max_rank"]) == (0, True, 0)
    # Computing includes the loader's work on MPI's many libraries.
    assert {row["rank"]: row["computing_seconds"] for row in report["rows"]} == {0: most.widened(0.05),
                                                                                 1: least.widened(0.05)}
    barrier = next(row for row in report["mpi_calls"] if row["call"] == "MPI_Barrier")
    assert barrier["max_rank"] == 1 and barrier["rank_max_seconds"] > 0.4
    assert "rank 0 on" in sepia.run("report", "summary", "-r", result.path).stdout


def test_mpis_own_threads_are_not_time_in_mpi_calls(sepia, mpi):
    report = launch(sepia, mpi[0], mpi[1], analysis="threading").report("ranks", "--weight", "wall")
    assert all(row["computing_seconds"] + row["mpi_seconds"] < 1.2 * row["elapsed_seconds"] for row in report["rows"])
    assert report["slowest_rank"] == 0 and report["mpi_calls"][0]["call"] in ("MPI_Barrier", "MPI_Init")


def test_a_second_job_is_refused_whatever_its_ranks(sepia, mpi):
    first = launch(sepia, mpi[0], "true", options=["--ranks", "1"])
    before = {path.name: path.read_bytes() for path in first.path.iterdir()}
    assert list(before) == ["result-rank00001.db"] and first.summary()["ranks"] == 1
    for options in ([], ["--ranks", "0"]):
        second = launch(sepia, mpi[0], "touch", "ran", options=options, status=None).process
        assert second.returncode != 0 and "another job" in second.stderr
    assert "already holds" in sepia.collect("true", status=125).process.stderr
    assert {path.name: path.read_bytes() for path in first.path.iterdir()} == before
    assert not (sepia.directory / "ran").exists()


def test_a_rank_that_is_left_out_still_takes_part(sepia, mpi):
    summary = launch(sepia, mpi[0], mpi[1], options=["--ranks", "0"]).summary()
    assert summary["ranks"] == 1 and not any("MPI rank" in warning for warning in summary["warnings"])


def test_a_rank_that_crashes_is_named_and_keeps_its_samples(sepia, mpi):
    result = launch(sepia, mpi[0], mpi[1], "crash", status=None)
    assert any(
        warning.startswith("MPI rank 1: crashed") and "SIGSEGV" in warning for warning in result.summary()["warnings"])
    assert result.seconds_by_function("total", "--filter", "rank=1")["solve"] == result.about(0.2)


def test_killed_damaged_and_absent_ranks_are_named_and_the_rest_is_read(sepia):
    short = as_rank(sepia, 0, size=5).collect(WITH_LINES, 0.2).summary()
    killed = as_rank(sepia, 1, size=5).start(WITH_LINES, 30)
    part = sepia.directory / "result/result-rank00001.db"
    wait_until(lambda: part.exists() and Result(sepia, "result").summary()["samples"] > 700)
    assert "rank 1: " in sepia.run("control", "status", "-r", "result").stdout
    os.killpg(killed.process.pid, signal.SIGKILL)
    killed.process.communicate()
    (sepia.directory / "result/result-rank00002.db").touch()
    summary = Result(sepia, "result").summary()
    assert summary["ranks"] == 2 and summary["samples"] > 700
    sixty, = (row for row in summary["rows"] if row["function"] == "sixty")
    assert sixty["rank_min_seconds"] == chance.share(0.6, short["samples"]) * short["sampled_seconds"]
    assert {warning.split(",")[0].split(".")[0]
            for warning in summary["warnings"] if warning.startswith("MPI")} == {
                "MPI rank 1: unfinished: the collector was killed", "MPI rank 2: left out",
                "MPI ranks 3-4: no part in this result"}


@pytest.mark.parametrize("variable", ["PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID"])
def test_each_launchers_variable_gives_the_rank(sepia, variable):
    for rank in (0, 12):
        sepia.under("env", f"{variable}={rank}").collect("true")
    assert sorted(row["rank"] for row in Result(sepia, "result").report("ranks")["rows"]) == [0, 12]


def test_a_slurm_batch_script_is_no_rank(sepia):
    sepia.under("env", "SLURM_PROCID=0", "SLURM_JOB_ID=7", "SLURM_NTASKS=4").run("collect", "hotspots", "--", "true")
    assert (sepia.directory / "r000hs/result.db").exists()


@pytest.mark.parametrize("options, words", [([], "-r DIR"), (["-r", "x", "--ranks", "3-9"], "names none"),
                                            (["-r", "x", "--ranks", "2-1"], "such as 0,4-7"),
                                            (["-r", "x", "--continuous"], "--continuous")])
def test_a_request_that_does_not_fit_a_job_is_refused(sepia, options, words):
    assert words in as_rank(sepia, 1).run("collect", "hotspots", *options, "--", "true", status=125).stderr
    assert list(sepia.directory.iterdir()) == []
