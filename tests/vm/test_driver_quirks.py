"""collect on PMUs that misbehave, with perf as the judge. tests/driver has the same through the ABI, and more."""

import json
import re
import shlex

import pytest
from pytest import approx

from driver_builds import STEADY
from guest import ROOT, VERSION_6, Machine, in_guest
from machine_workloads import workload
from test_driver_collect import folded_count, preamble, script, summaries
from test_machine_pmu import perf_counts, record, samples_by_function, stat

FUNCTIONS = {"large": 1200, "medium": 600, "small": 200}


def steady(pmu, cpus=1):
    return Machine("6.12", pmu, cpus=cpus, icount=True)


def perf_then_driver(machine):
    """The NMI watchdog is on, as it is where nobody has run insmod-sep."""
    return preamble(machine) + f"""
        taskset -c 0 {record("instructions:u", 100003, workload("three_functions"))} >&2
        dmesg --read-clear >$CASE_FILES/perf.log
        insmod "$module"
        taskset -c 0 ./sepia collect events -q -e instructions:u --period 100003 -- ./three_functions >&2
        summary; ./sepia export folded"""


@in_guest(perf_then_driver, on=[
    VERSION_6, steady("intel+stray-interrupts+repeats-on-unmask"), steady("intel-alderlake-p-cores"),
    steady("amd-legacy+masks-lvt"), steady("amd+late-nmis"), steady("intel+firmware-counter+tsx-force-abort"),
    steady("intel-arrowlake-h", cpus=2)])
def test_the_driver_takes_the_samples_that_perf_takes(guest, machine):
    summary, folded = guest.output.split("\n", 1)
    assert json.loads(summary)["backend"] == "driver" and json.loads(summary)["lost_samples"] == 0
    theirs = samples_by_function(guest.files / "perf.data")
    ours = {name: folded_count(folded, f"three_functions;_start;.*;main;{name}") for name in FUNCTIONS}
    assert ours == approx({name: theirs[name] for name in FUNCTIONS}, rel=0.02)
    assert ours == approx(FUNCTIONS, rel=0.02)
    assert guest.kernel_complaints == []
    assert ("unknown reason" in (guest.files / "perf.log").read_text()) == ("stray" in machine.pmu)


BANNERS = {
    VERSION_6: r"Lunarlake Hybrid events(.|\n)*version: +6",
    steady("intel-alderlake-p-cores"): "Alderlake Hybrid events",
    steady("intel+firmware-counter+tsx-force-abort"): "the BIOS has corrupted hw-PMU resources",
    steady("intel+hides-cache-misses"): "CPUID marked event: 'cache misses' unavailable",
    steady("amd+ignores-writes"): "PMU not available due to virtualization",
}


@in_guest("true", on=BANNERS)
def test_linux_recognises_the_model(guest, machine):
    assert re.search(BANNERS[machine], guest.boot_log)
    assert "unchecked MSR access" not in guest.boot_log and "Call Trace" not in guest.boot_log


@in_guest(lambda: stat(["{r00c4,r00c4,r00c4,r00c4}"], workload("known_rates")),
          on=steady("intel+firmware-counter+tsx-force-abort"))
def test_perf_gets_the_fourth_counter_back_from_tsx(guest):
    assert [int(line.split(";")[0]) for line in guest.output.splitlines()] == approx([15e6] * 4, rel=0.01)


def constrained_event(machine):
    return preamble(machine) + f"""
        taskset -c 0 {stat(["r0148"], workload("known_rates"))} >$CASE_FILES/perf
        load
        taskset -c 0 ./sepia collect events -q --backend driver --count -e r0148:u -- {workload("known_rates")}
        sqlite3 r000ev/result.db 'select sum(value) from counts'"""


@in_guest(constrained_event, on=[VERSION_6, steady("intel-haswell")])
def test_a_raw_event_gets_the_one_counter_that_can_count_it(guest):
    assert max(perf_counts((guest.files / "perf").read_text()).values()) == approx(4e6, rel=0.01)
    assert int(guest.output) == approx(4e6, rel=0.01)


def with_options(options, text):
    return lambda machine: preamble(machine) + f"""
        load; {workload("pmu_options")} {options}
        ({text}) || status=$?
        {workload("pmu_options")}; exit ${{status-0}}"""


@in_guest(with_options("lost-interrupts", """
    ./sepia collect events -q --stacks none -e instructions:u --period 100003 -- ./three_functions >&2
    summary"""), on=STEADY[1])
def test_the_summary_tells_of_a_cpu_that_was_revived(guest):
    [summary] = summaries(guest)
    [lost] = re.findall(r"counters of CPU 0 went on counting .* revived .*? cost (\d+) of the lost", str(summary))
    assert int(lost) == summary["lost_samples"] == approx(2000 - summary["samples"], abs=3)


@pytest.mark.slow
@in_guest(with_options("lost-interrupts", shlex.quote(str(ROOT / "scripts/check-driver"))), on=STEADY[1], timeout=600)
def test_check_driver_reports_a_cpu_that_was_revived(guest):
    assert guest.status == 1 and "DIFFERS" in guest.stdout
    assert re.search("^Problems +The counters of CPU 0 went on counting", guest.stdout, re.M)


@in_guest(with_options("ignores-writes", "$brief --backend driver -- echo ran"), on=STEADY[1])
def test_a_named_driver_blames_the_hypervisor_that_ignores_writes(guest):
    assert guest.status == 125 and guest.stdout == "" and "hypervisor" in guest.stderr
    assert guest.kernel_complaints == []


@in_guest(script("""
    insmod "$module"; ./sepia collect hotspots -q -- ./three_functions >&2; summary"""),
          on=steady("amd+ignores-writes"))
def test_auto_falls_back_from_a_hypervisor_that_ignores_writes(guest):
    [summary] = summaries(guest)
    assert summary["backend"] != "driver" and summary["samples"] > 100
    assert re.search("driver: .*hypervisor advertises counters", summary["backend_reason"])


@pytest.mark.parametrize("setting, backend", [("Y", "bpf"), pytest.param("N", "driver", marks=pytest.mark.slow)])
@in_guest(lambda machine, setting: preamble(machine) + f"""
    load
    unshare -m sh -ec "mount -t tmpfs none /sys/module; mkdir -p /sys/module/kvm_amd/parameters
        echo {setting} >/sys/module/kvm_amd/parameters/enable_mediated_pmu; $brief -- true"
    summary""", on=STEADY[1])
def test_auto_falls_back_where_kvm_hands_the_pmu_to_its_guests(guest, setting, backend):
    [summary] = summaries(guest)
    assert summary["backend"] == backend
    assert ("KVM hands the PMU" in (summary["backend_reason"] or "")) == (backend != "driver")
