"""Linux's own perf driver judges the PMU models, and the manuals judge their registers."""

import collections
import subprocess

import pytest
from pytest import approx

from guest import Machine, in_guest
from machine_workloads import workload


def counted(kernel, pmu):
    return Machine(kernel=kernel, pmu=pmu, cpus=2 if pmu == "intel-hybrid" else 1, icount=True)


SKYLAKE = counted("6.1", "intel")
PENRYN = counted("6.1", "intel-v2")
ICE_LAKE = counted("6.1", "intel-icelake")
SAPPHIRE_RAPIDS = counted("6.12", "intel-sapphirerapids")
HYBRID = counted("6.12", "intel-hybrid")
ZEN3 = counted("6.1", "amd-legacy")
ZEN4 = counted("6.12", "amd")
NO_PMU = Machine(pmu="none")

BANNERS = {
    SKYLAKE: "Skylake events, 32-deep LBR, full-width counters, Intel PMU driver",
    PENRYN: "Core2 events, Intel PMU driver",
    ICE_LAKE: "Icelake events",
    SAPPHIRE_RAPIDS: "Sapphire Rapids events",
    HYBRID: "Alderlake Hybrid events",
    ZEN3: "Fam17h+ core perfctr, AMD PMU driver",
    ZEN4: "Fam17h+ 16-deep LBR, core perfctr, AMD PMU driver",
}


def perf_counts(text):
    """Event to count, from `perf stat -x ';'`."""
    rows = [line.split(";") for line in text.splitlines() if ";" in line]
    return {row[2]: int(row[0]) for row in rows if row[0].isdigit()}


def samples_by_function(recording):
    command = ["perf", "script", "-f", "-i", recording, "-F", "ip,sym"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return collections.Counter(line.split()[1] for line in lines)


def record(event, period, command):
    return f"perf record -q -B -N --no-bpf-event -o $CASE_FILES/perf.data -e {event} -c {period} {command}"


@in_guest("true", on=BANNERS)
def test_linux_knows_the_pmu_and_touches_no_absent_register(guest, machine):
    assert BANNERS[machine] in guest.boot_log
    assert "NMI watchdog: Enabled" in guest.boot_log
    assert "unchecked MSR access" not in guest.boot_log
    assert "Call Trace" not in guest.boot_log


@in_guest("ls /sys/bus/event_source/devices", on=NO_PMU)
def test_linux_finds_no_pmu_where_there_is_none(guest):
    assert "software" in guest.output.split()
    assert "cpu" not in guest.output.split()


def record_three_functions():
    return record("instructions:u", 100003, workload("three_functions"))


@in_guest(record_three_functions, on=BANNERS)
def test_perf_samples_each_function_by_its_instructions(guest):
    assert guest.status == 0 and guest.kernel_complaints == []
    samples = samples_by_function(guest.files / "perf.data")
    assert [samples["large"], samples["medium"], samples["small"]] == approx([1200, 600, 200], abs=2)


@in_guest(record_three_functions, on=SKYLAKE)
def test_tallies_see_perfs_seven_accesses_for_a_sample(guest):
    accesses, interrupts, overflows = map(int, guest.output.split()[1:])
    assert interrupts == approx(2000, abs=2) and overflows == approx(2000, abs=2)
    assert accesses / interrupts == approx(7, abs=0.2)


# In 100 million instructions of known_rates.c. A mispredicted branch costs 100 slots of 4 an instruction.
ARCHITECTURAL = {"instructions": 100e6, "branches": 15e6, "branch-misses": 100e6 * 4 * 0.12 / 100}
CACHES = {"L1-dcache-load-misses": 4e6, "L1-icache-load-misses": 0.9e6, "dTLB-load-misses": 0.3e6,
          "iTLB-load-misses": 0.2e6}
INTEL_LLC = {"cache-references": 1.6e6, "cache-misses": 0.6e6}
OFFCORE = {"LLC-loads": 1.6e6, "LLC-load-misses": 0.6e6}
TOTALS = {
    SKYLAKE: ARCHITECTURAL | CACHES | INTEL_LLC | OFFCORE | {"cycles": 400e6 / 4, "ref-cycles": 100e6},
    PENRYN: ARCHITECTURAL | INTEL_LLC | {"cycles": 400e6 / 4},
    ICE_LAKE: ARCHITECTURAL | CACHES | INTEL_LLC | OFFCORE | {"cycles": 400e6 / 5},
    SAPPHIRE_RAPIDS: ARCHITECTURAL | CACHES | INTEL_LLC | OFFCORE | {"cycles": 400e6 / 6},
    ZEN3: ARCHITECTURAL | CACHES | {"cycles": 400e6 / 6},
    ZEN4: ARCHITECTURAL | CACHES | {"cycles": 400e6 / 6, "cache-references": 4e6, "cache-misses": 1.6e6},
}


def stat(events, command):
    return f"perf stat -x ';' --log-fd 1 --all-user -e '{','.join(events)}' {command}"


@in_guest(lambda machine: stat(TOTALS[machine], workload("known_rates")), on=TOTALS)
def test_perf_counts_the_generic_events(guest, machine):
    # There are more events than counters, so perf scales them.
    assert perf_counts(guest.output) == approx(TOTALS[machine], rel=0.03)


@in_guest(lambda: stat(["instructions"], workload("known_rates")), on=[SKYLAKE, ZEN4])
def test_perf_counts_instructions_exactly(guest):
    # What is over is the C library's start-up.
    assert 0 < perf_counts(guest.output)["instructions"] - 100_000_000 < 50_000


@in_guest(lambda: record("branches:u", 30011, workload("known_rates") + " fork"), on=SKYLAKE)
def test_rates_stay_with_their_thread_when_two_share_a_cpu(guest):
    assert guest.status == 0
    samples = samples_by_function(guest.files / "perf.data")
    assert [samples["parent"], samples["child"]] == approx([500, 1500], abs=3)


def steps(cpu, table):
    return f"modprobe msr allow_writes=on; {workload('msr')} {cpu} " + " ".join(table.split()[::2])


# Pairs of a step for msr.c and what it must give. Counter 1 is free: the watchdog has another.
REGISTERS = {
    SKYLAKE: """c2=80000001 ok  c2 ffff80000001  c2=700000005 ok  4c2 5  4c2=700000005 ok  c2 700000005
        4c2=1000000000000 fault  c5 fault  18a fault  30c fault  187=100000000 fault  38e=0 fault
        38f=10 fault  38f=800000000 fault  38d=1000 fault  390=10 fault  329 fault  345 2005  345=0 fault
        1a6=10001 ok  1a6 10001  1a6=1000 fault  1a6=0 ok  c0010200 fault  c0000301 fault
        1c8=400 fault  1c9=20 fault  69f=0 ok  ddf=0 ok  14ce fault  c0010300 fault""",
    PENRYN: """c2=80000001 ok  c2 ff80000001  c3 fault  4c1 fault  391 fault  392 fault  1a6 fault
        187=200000 fault  309=10000000000 fault  390=800000000000000 fault  1c9 fault""",
    ICE_LAKE: "c8=0 ok  c9 fault  30c=0 ok  30d fault  329=0 ok  329=100000000 fault  345 a005",
    ZEN3: """c0010203=700000005 ok  c0010005 700000005  c001020b=0 ok  c001020c fault  c0000300 fault
        c0000301=0 fault  c0010202=200000 fault  c0010203=1000000000000 fault  38f fault  c1 fault
        c0010300 fault""",
    ZEN4: """c0000301=40 fault  c0000300=0 fault  c0000303=20 ok  c0000300 20  c0000302=20 ok  c0000300 0
        c001031f=0 ok  c0010320 fault  c000010f=1 fault  1c8 fault""",
    NO_PMU: "c1 fault  186 fault  38f fault  345 fault  c0010000 fault  c0010200 fault",
}


@in_guest(lambda machine: steps(0, REGISTERS[machine]), on=REGISTERS)
def test_registers_behave_as_the_manuals_say(guest, machine):
    words = REGISTERS[machine].split()
    assert list(zip(words[::2], guest.output.split())) == list(zip(words[::2], words[1::2]))


@pytest.mark.parametrize("cpu, answer", [(0, "ok"), (1, "fault")])
@in_guest(lambda cpu: steps(cpu, "c8=0 -  30c=0 -  329=0 -  c6=0 -"), on=HYBRID)
def test_only_performance_cores_have_the_extra_counters(guest, cpu, answer):
    assert guest.output.split() == [answer, answer, answer, "ok"]


def hotplug_then_suspend():
    msr = workload("msr")
    return f"""
        modprobe msr allow_writes=on
        {msr} 1 c3=1234
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        {msr} 1 c3
        rtcwake -m mem -s 3 >&2
        {msr} 1 c3
        taskset -c 1 {stat(["instructions"], workload("known_rates"))}"""


@in_guest(hotplug_then_suspend)
def test_registers_outlast_hotplug_but_not_suspend(guest):
    assert guest.output.split()[:3] == ["ok", "1234", "0"]
    assert "Waking up from system sleep state S3" in guest.kernel_log
    assert perf_counts(guest.output)["instructions"] == approx(100e6, rel=0.001)
    assert guest.kernel_complaints == []
