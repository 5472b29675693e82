"""`collect branches` on the driver and on perf: known shares, what a user may see, and refusals."""

import json
import shlex
import subprocess

import pytest
from pytest import approx

import driver_builds
import released
from driver_builds import NEWEST, OLDEST, STEADY
from guest import VERSION_6, Machine, in_guest
from machine_workloads import workload
from test_driver_collect import preamble

HYBRID = Machine("6.12", "intel-hybrid", icount=True)
SLOW = pytest.mark.slow
ALLOW = {"driver": "load", "perf": "sysctl -q kernel.perf_event_paranoid=2 kernel.perf_cpu_time_max_percent=0"}
RESTORE = "sysctl -q kernel.perf_event_paranoid=3 kernel.perf_cpu_time_max_percent=25"


def collection(machine, backend, command):
    return preamble(machine) + f"""
        cp {workload("known_branches")} .
        {ALLOW[backend]}
        {command} || status=$?
        {RESTORE}
        cp -r known_branches result $CASE_FILES
        exit ${{status-0}}"""


def report(guest, name):
    assert guest.status == 0 and guest.kernel_complaints == []
    sepia = driver_builds.targets("sepia") / "bin/sepia"
    return json.loads(subprocess.check_output(
        [sepia, "report", name, "-r", guest.files / "result", "--search-dir", guest.files, "--format", "json"]))


def as_a_user(machine, backend):
    """On the last CPU, which on a hybrid is an efficiency core. The kernel is asked for, and must be left out."""
    return collection(machine, backend, f"member taskset -c {machine.cpus - 1} ./sepia collect branches -q "
                                        "--with-kernel --period 1201 -r result -- ./known_branches")


def everywhere(everyday, slow):
    return pytest.mark.parametrize("backend, machine", [
        pytest.param(backend, machine, id=f"{machine}-{backend}", marks=[SLOW] * (machine in slow))
        for machine in everyday + slow for backend in ALLOW])


@everywhere([*STEADY, VERSION_6], [HYBRID, OLDEST, NEWEST, Machine("6.12", "intel-haswell", cpus=1, icount=True)])
@pytest.mark.guest(script=as_a_user, timeout=300)
def test_a_user_gets_the_known_shares_and_nothing_of_the_kernel(guest, backend):
    summary, branches = report(guest, "summary"), report(guest, "branches")
    assert summary["backend"] == backend and summary["lost_samples"] == 0
    calls = {row["to_function"]: row for row in branches["targets"] if row["function"] == "take_known_branches"}
    assert sum(row["count"] for row in calls.values()) > 12000  # So 2 points are 4.5 standard deviations.
    assert {name: row["percent"] for name, row in calls.items()} == approx(
        {"callee_60": 60, "callee_30": 30, "callee_10": 10}, abs=2)
    assert branches["samples"] == approx(4_080_000 / 1201, rel=0.01)
    # The model mispredicts it, as the loop's only conditional branch that goes forward.
    [likely] = [row for row in branches["rows"] if row["function"] == "take_known_branches" and row["mispredicted"]]
    assert likely["taken_percent"] == approx(70, abs=2) and likely["mispredicted"] == likely["count"]
    assert {row[end] for row in branches["rows"] for end in ("module", "to_module")} == {"known_branches"}


@everywhere([], STEADY)
@pytest.mark.guest(timeout=300, script=lambda machine, backend: collection(
    machine, backend, f"echo 0 >$hide_symbols; ./sepia collect branches -q --backend {backend} --with-kernel "
                      "--stacks full --period 2003 -r result -- ./known_branches"))
def test_root_may_have_the_kernels_branches_and_stacks_beside_them(guest, backend):
    functions = {row["to_function"] for row in report(guest, "branches")["rows"]}
    assert {"callee_60", "do_syscall_64"} <= functions
    summary = report(guest, "summary")
    assert summary["backend"] == backend and summary["complete_stacks"] > 0.9


@in_guest(lambda machine: preamble(machine) + "load; ./sepia collect branches -- touch ran || { echo $?; ls; }",
          on=Machine("6.12", "amd-legacy"))
def test_counters_without_records_are_refused_before_the_command_runs(guest):
    assert guest.output.split() == ["125", "sepia", "three_functions"]
    assert "driver: this CPU has no branch records" in guest.stderr
    assert "perf: the kernel offers no branch records" in guest.stderr and "collect hotspots" in guest.stderr


@SLOW
@in_guest(lambda machine: preamble(machine) + f"""
    module={shlex.quote(str(released.module(machine.kernel)))}
    load; ./sepia collect branches -q -- true; summary""", on=STEADY[0])
def test_the_released_module_leaves_branches_to_perf_and_says_why(guest):
    summary = json.loads(guest.output)
    assert summary["backend"] == "perf" and "too old to record branches" in summary["backend_reason"]
