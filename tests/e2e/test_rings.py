"""What the perf backend locks, and on which CPUs it samples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import chance
from sepia_cli import BACKEND, WORKLOADS, wait_until

pytestmark = pytest.mark.skipif(BACKEND != "perf", reason="these are about the perf backend's rings")
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="it takes two CPUs")
SHARES = WORKLOADS / "shares-bfd-pie"
LARGEST_TASK_RING = 32 << 10  # Of one of many ranks.
# Works on each CPU that it is told, and then says so.
MOVER = """
import os, sys, time
for cpu in sys.stdin:
    os.sched_setaffinity(0, {int(cpu)})
    end = time.process_time() + 0.1
    while time.process_time() < end:
        sum(range(1000))
    print(flush=True)
"""


def as_one_of_many_ranks(sepia, *wrapper):
    """So many that a rank's share has room for no sample ring."""
    return sepia.under("env", "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=1", "OMPI_COMM_WORLD_LOCAL_SIZE=100000",
                       *wrapper)


def sample_rings(process):
    ranges = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", Path(f"/proc/{process.pid}/maps").read_text(), re.M)
    assert ranges
    return sum(int(end, 16) - int(start, 16) > LARGEST_TASK_RING for start, end in ranges)


def notes_of(result):
    return " ".join(result.sepia.run("report", "summary", "-r", result.path).stdout.split())


@needs_two_cpus
def test_a_ranks_rings_follow_it_and_are_given_back(sepia):
    result = as_one_of_many_ranks(sepia).start(sys.executable, "-S", "-c", MOVER, stdin=subprocess.PIPE)
    result.sepia = sepia
    for cpu in (CPUS[0], CPUS[1], CPUS[0]):
        def has_a_ring_after_some_work():
            print(cpu, file=result.process.stdin, flush=True)
            assert result.process.stdout.readline()
            return sample_rings(result.process) > 0

        wait_until(has_a_ring_after_some_work)
        has_a_ring_after_some_work()  # The first may have come too late for any sample.
        wait_until(lambda: sample_rings(result.process) == 0)
    result.process.communicate()
    assert result.process.returncode == 0
    assert {row["cpu"] for row in result.report("hotspots", "--group-by", "cpu")["rows"]} >= set(CPUS[:2])


@needs_two_cpus
def test_a_rank_that_leaves_its_cpu_keeps_its_stacks(sepia):
    rank = as_one_of_many_ranks(sepia, "taskset", "-c", CPUS[0])
    result = rank.collect("taskset", "-c", CPUS[1], SHARES, 1.5, options=["-F", "100"])
    result.sepia = sepia
    stacks = result.stacks().through("main")
    assert stacks.through("call_sixty").total() / stacks.total() == chance.share(0.6, stacks.samples)
    assert result.summary()["cpu_time_coverage"] > 0.9 or "had no ring yet" in notes_of(result)


@pytest.mark.parametrize("options", [["-F", "49"], ["--continuous"]])
def test_a_low_rate_has_the_whole_stack_copy(sepia, options):
    if "Locked memory is short" in notes_of(sepia.collect("true", result="usual")):
        pytest.skip("this machine has too little locked memory for whole copies at the default rate")
    assert "Locked memory is short" not in notes_of(sepia.collect("true", options=options))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may sample whole CPUs")
def test_going_over_to_whole_cpus_is_told_and_can_be_forbidden(sepia):
    # At this rate a task is short if it lives for under five seconds.
    storm = ["sh", "-c", "for run in $(seq 300); do (:); done; sleep 0.3"]
    told = notes_of(sepia.collect(*storm, options=["-F", "10"]))
    assert "sampling whole CPUs" in told and "--no-whole-cpus" in told
    assert "whole CPUs" not in notes_of(sepia.collect(*storm, options=["-F", "10", "--no-whole-cpus"], result="spared"))
