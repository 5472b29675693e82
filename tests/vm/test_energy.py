"""Energy by each way that Sepia has to it, against what the model was told to spend and against perf."""

import json

import pytest

import driver_builds
from driver_builds import MAIN
from guest import Machine, in_guest
from test_driver_collect import preamble

INTEL, AMD = MAIN[0], MAIN[2]
WAYS = {"perf's power PMU": "modprobe rapl", "the driver": "load", "powercap": "modprobe intel_rapl_msr"}


def script(text):
    def on_host(machine):
        spend = driver_builds.targets("spend_energy") / "tests/driver/spend_energy"
        return preamble(machine) + f"""
            cp {spend} .
            # Both vendors' package counters wrap at this many joules.
            near_wrap() {{ ./spend_energy 400 262144; }}
            energy() {{ ./sepia report energy --format json | tr -d '\\n'; echo; }}
            unload() {{ rmmod rapl intel_rapl_msr intel_rapl_common sepia 2>/dev/null || true; }}
            """ + text
    return on_host


@in_guest(script("\n".join(f"""
    {way}; near_wrap; $brief -- ./spend_energy 1000; energy; unload"""
                           for way in WAYS.values())),
          on=[INTEL, AMD, Machine("6.12", "intel-sapphirerapids"), Machine("6.12", "intel-hybrid")], timeout=300)
def test_each_way_gives_the_known_energy_through_a_wrap(guest, machine):
    reports = [json.loads(line) for line in guest.output.splitlines()]
    assert [report["source"] for report in reports] == list(WAYS)
    for report in reports:
        within = 0.003 if report["source"] == "powercap" else 1e-5  # Linux rounds DRAM's unit there, to 15.3 uJ.
        assert report["energy_joules"] == pytest.approx(1000, rel=within)
        assert report["mean_watts"] == pytest.approx(1000 / report["energy_seconds"], rel=1e-4)
        assert sum(row["joules"] for row in report["rows"]) == pytest.approx(1000, rel=within)
        has_dram = machine.pmu not in ("amd", "intel-hybrid")
        assert report["dram_energy_joules"] == (pytest.approx(100, rel=within) if has_dram else None)
        # Of AMD's cores, perf has no counter before Linux 6.14, and powercap shows a single one.
        has_cores = machine.pmu != "amd" or report["source"] == "the driver"
        assert report["core_energy_joules"] == (pytest.approx(600, rel=within) if has_cores else None)
    assert guest.kernel_complaints == []


@in_guest(script("""
    modprobe rapl; near_wrap
    perf stat -x, -o counted -a -e power/energy-pkg/ ./spend_energy 1000; unload
    grep energy-pkg counted | cut -d, -f1"""), on=[INTEL, AMD])
def test_perf_counts_what_the_model_spends(guest):
    assert float(guest.output) == pytest.approx(1000, abs=0.01)


@in_guest(script("""
    load; modprobe rapl; modprobe intel_rapl_msr
    member $brief -- ./spend_energy 10; summary
    echo 1 >/sys/module/sepia/parameters/allow_all_tasks
    member $brief -- ./spend_energy 10; summary; unload"""), on=AMD, timeout=300)
def test_only_those_who_may_see_all_tasks_get_it(guest):
    member, trusted = map(json.loads, guest.output.splitlines())
    assert member["energy_joules"] is None and member["mean_watts"] is None
    assert trusted["energy_joules"] == pytest.approx(10, abs=0.01)


@in_guest(script("""
    load; $brief --start-paused -r paused -- sh -c '
        ./spend_energy 500; ./sepia control resume -r paused; ./spend_energy 70
        ./sepia control pause -r paused; ./spend_energy 500' >&2
    ./sepia report summary -r paused --format json"""), on=AMD, timeout=300)
def test_a_pause_is_left_out(guest):
    assert json.loads(guest.output)["energy_joules"] == pytest.approx(70, abs=0.01)
