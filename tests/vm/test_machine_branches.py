"""Linux's own perf judges the model's branch records."""

import collections
import shlex
import subprocess

from pytest import approx

from guest import UNTHROTTLED, VERSION_6, Machine, in_guest
from machine_workloads import workload
from test_machine_pmu import ICE_LAKE, SAPPHIRE_RAPIDS, SKYLAKE, ZEN3, ZEN4, counted, perf_counts

HASWELL = counted("6.12", "intel-haswell")
DEPTHS = {SKYLAKE: 32, VERSION_6: 32, ZEN4: 16, HASWELL: 16, ICE_LAKE: 32, SAPPHIRE_RAPIDS: 32}
Branch = collections.namedtuple("Branch", "source target mispredicted cycles")


def taken_branches(machine: Machine, modes: str) -> str:
    pmu = "cpu_core" if machine == VERSION_6 else "cpu"
    return f"{pmu}/event=0xc4,umask={0 if machine.pmu.startswith('amd') else 0x20}/{modes}"


def record(machine, modes):
    return UNTHROTTLED + f"""taskset -c 0 perf record -b -q -B -N --no-bpf-event -o $CASE_FILES/perf.data \
        -e {taken_branches(machine, modes)} -c 1201 {workload('known_branches')}"""


def stacks_in(recording):
    """Each sample's branches, the latest first, with the workload's labels for their addresses."""
    symbols = subprocess.check_output(["nm", *shlex.split(workload("known_branches"))], text=True)
    names = {int(line.split()[0], 16): line.split()[2] for line in symbols.splitlines() if line[0] != " "}

    def branch(text):
        source, target, prediction, _, _, cycles = text.split("/")[:6]
        return Branch(*(names.get(int(end, 16), int(end, 16)) for end in (source, target)), prediction == "M",
                      int(cycles))

    lines = subprocess.check_output(["perf", "script", "-f", "-i", recording, "-F", "brstack"], text=True)
    return [[branch(text) for text in line.split()] for line in lines.splitlines()]


@in_guest(lambda machine: record(machine, "u"), on=DEPTHS)
def test_perf_records_the_known_branches(guest, machine):
    assert guest.status == 0 and guest.kernel_complaints == []
    stacks = stacks_in(guest.files / "perf.data")
    assert max(map(len, stacks)) == DEPTHS[machine]
    branches = [branch for stack in stacks for branch in stack]
    counts = collections.Counter(branch[:2] for branch in branches)
    rounds = sum(branch.source == "dispatch" for branch in branches)
    assert rounds > 12000  # So 2 points are 4.5 standard deviations.
    assert counts["likely_branch", "likely_target"] / rounds == approx(0.7, abs=0.02)
    for share in (60, 30, 10):
        assert counts["dispatch", f"callee_{share}"] / rounds == approx(share / 100, abs=0.02)
    assert {(branch.source, branch.mispredicted) for branch in branches
            if branch.source in ("likely_branch", "loop_branch")} == {("likely_branch", True), ("loop_branch", False)}
    cycles = collections.Counter(branch.cycles for branch in branches if branch.source == "rare_jump")
    assert cycles.most_common(1)[0][0] == (0 if machine in (ZEN4, HASWELL) else 106)


@in_guest(lambda machine: f"perf stat -x ';' --log-fd 1 -e {taken_branches(machine, 'u')} {workload('known_branches')}",
          on=[SKYLAKE, ZEN4])
def test_perf_counts_taken_branches(guest):
    # Each of the 20,000 batches takes 4 branches more, and start-up a few thousand.
    assert 0 < sum(perf_counts(guest.output).values()) - 4_080_000 < 10_000


@in_guest(lambda machine: record(machine, "u"), on=ZEN3)
def test_perf_finds_no_records_where_there_are_none(guest):
    assert guest.status != 0 and guest.kernel_complaints == []
