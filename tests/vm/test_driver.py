"""The module through its ABI. The cases are in tests/driver/, and check themselves."""

import re
import shlex

import pytest

import driver_builds
from driver_builds import EVERY_KERNEL, KERNELS, MAIN, NEWEST, OLDEST, REAL_TIME, STEADY
from guest import ROOT, VERSION_6, Machine, in_guest

CASES = [name for path in sorted((ROOT / "tests/driver").glob("*_cases.c"))
         for name in re.findall(r"^CASE\((\w+)\)", path.read_text(), re.MULTILINE)]
V2, ICE_LAKE, SAPPHIRE, HYBRID, AMD_LEGACY = OTHER_PMUS = [
    Machine("6.12", pmu)
    for pmu in ("intel-v2", "intel-icelake", "intel-sapphirerapids", "intel-hybrid", "amd-legacy")]
WITH_RECORDS = STEADY + [VERSION_6, OLDEST, NEWEST, REAL_TIME]

# A case runs on every kernel, unless the start of its name is listed here.
MACHINES = {
    "a_member_gets_the_known_samples": MAIN + OTHER_PMUS + [REAL_TIME],
    "a_flat_sample": MAIN + [V2, AMD_LEGACY],
    "several_events": MAIN + [V2, AMD_LEGACY],
    "a_tiny_period": MAIN + [AMD_LEGACY],
    "a_collector_killed": MAIN + [AMD_LEGACY, REAL_TIME],
    "a_library_loaded": MAIN + [REAL_TIME],
    "groups_take_turns": STEADY,
    "a_frequency": STEADY,
    "switch_records": STEADY,
    "intel_fixed_counters": MAIN[:2] + [V2],
    "offcore_events": MAIN[:2] + [SAPPHIRE],
    "metrics_split": [ICE_LAKE, SAPPHIRE, HYBRID],
    "each_core_type": [HYBRID],
    "a_hundred_rounds": MAIN[:1],
    "intel_": STEADY[:1],
    "amd_": [STEADY[1], Machine("6.1", "amd-legacy", cpus=1, icount=True)],
    "silence_": STEADY,
    "counters_that_": STEADY,
    "a_cpu_on_which_firmware": MAIN[:1],
    "period_errata": [Machine("6.12", pmu, cpus=1, icount=True) for pmu in ("intel-haswell", "intel-broadwell")],
    # Its turns on the CPU are shorter than the 32 events by which Haswell must be armed ahead.
    "branch_records_hold_nothing": WITH_RECORDS,
    "branch_records": WITH_RECORDS + [Machine("6.12", "intel-haswell", cpus=1, icount=True)],
    "a_cpu_without_branch_records": [V2, AMD_LEGACY],
    "version_6": [VERSION_6],
    "leaf_23": [VERSION_6, Machine("6.12", "intel-arrowlake-h", icount=True)],
}


def machines_for(case):
    return next((machines for start, machines in MACHINES.items() if case.startswith(start)), EVERY_KERNEL)


def module_path(machine):
    return shlex.quote(str(driver_builds.module(machine.kernel).path))


def run_case(case, machine):
    programs = shlex.quote(str(driver_builds.targets("driver_cases", "driver_plugin") / "tests/driver"))
    return f"""
        [[ -e /dev/cpu/0/msr ]] || modprobe msr allow_writes=on
        export SEPIA_MODULE={module_path(machine)} SEPIA_PLUGIN={programs}/libdriver_plugin.so
        {programs}/driver_cases {case}"""


@pytest.mark.parametrize("case, machine", [
    pytest.param(case, machine, id=f"{machine}-{case}", marks=[pytest.mark.slow] * (machine in (OLDEST, NEWEST)))
    for case in CASES for machine in machines_for(case)])
@pytest.mark.guest(script=run_case, timeout=120)
def test_case(guest, case):
    assert guest.status == 0, guest.stderr
    assert guest.kernel_complaints == []


def test_every_exception_names_a_case():
    assert [start for start in MACHINES if not any(case.startswith(start) for case in CASES)] == []


@in_guest(lambda machine: f"""
    insmod {module_path(machine)}
    trap 'rmmod sepia' EXIT
    perf stat -x, -e instructions:u true 2>&1
    cat /proc/sys/kernel/nmi_watchdog""", on=MAIN)
def test_an_idle_driver_leaves_perf_stat_and_the_watchdog_working(guest):
    counts, watchdog = guest.output.splitlines()
    assert int(counts.split(",")[0]) > 10_000 and watchdog == "1"


@in_guest(lambda machine: f"insmod {module_path(machine)} || test ! -e /dev/sepia", on=Machine(pmu="none"))
def test_without_a_pmu_the_module_says_so_and_stays_out(guest):
    assert guest.status == 0 and "No such device" in guest.stderr
    assert "sepia: no usable PMU" in guest.kernel_log and guest.kernel_complaints == []


@pytest.mark.parametrize("kernel", [pytest.param(series + flavour, marks=[pytest.mark.slow] if flavour else [])
                                    for series in KERNELS for flavour in ("", "-rt", "-cloud")])
def test_builds_without_a_warning_and_clean_under_sparse(kernel):
    assert driver_builds.module(kernel).messages == ""
