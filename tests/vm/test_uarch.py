"""Top-down analysis and multiplexing on both backends, against rates that the workloads chose."""

import json
import shlex

import pytest
from pytest import approx

import chance
import driver_builds
from guest import in_guest
from machine_workloads import workload
from test_machine_pmu import HYBRID, ICE_LAKE, NO_PMU, SAPPHIRE_RAPIDS, SKYLAKE, ZEN3, ZEN4

BACKENDS = ("perf", "driver")

LEAVES = ("Light_Operations", "Heavy_Operations", "Branch_Mispredicts", "Machine_Clears", "Fetch_Latency",
          "Fetch_Bandwidth", "Memory_Bound", "Core_Bound")
LEVEL_ONE = ("Retiring", "Bad_Speculation", "Frontend_Bound", "Backend_Bound")

# Those of bottlenecks.c: the shares of LEAVES, and millions of instructions.
FUNCTIONS = {"waits_for_memory": ((20, 2, 3, 1, 3, 1, 60, 10), 150),
             "mispredicts": ((25, 2, 45, 3, 6, 4, 8, 7), 150),
             "waits_for_code": ((25, 3, 4, 1, 45, 10, 6, 6), 150),
             "retires": ((78, 2, 2, 1, 3, 4, 4, 6), 600)}


def tree(leaves):
    parents = {name: sum(leaves[2 * index:2 * index + 2]) for index, name in enumerate(LEVEL_ONE)}
    return parents | dict(zip(LEAVES, leaves))


def whole_program():
    """An instruction is one light operation, which gives each function's slots."""
    slots = {name: millions / leaves[0] for name, (leaves, millions) in FUNCTIONS.items()}
    return tree([sum(FUNCTIONS[name][0][index] * slots[name] for name in slots) / sum(slots.values())
                 for index in range(len(LEAVES))])


def on_both_backends(collect, report):
    """Prints a report for each backend, on a line each. perf has to share the PMU with the NMI watchdog."""
    def script(machine):
        sepia = shlex.quote(str(driver_builds.targets("sepia") / "bin/sepia"))
        return f"""
            cd "$(mktemp -d)"; cp {workload("bottlenecks")} {workload("known_rates")} .
            trap 'rmmod sepia 2>/dev/null || true; echo 1 >/proc/sys/kernel/nmi_watchdog' EXIT
            for backend in {" ".join(BACKENDS)}; do
                if [ $backend = driver ]; then
                    insmod {shlex.quote(str(driver_builds.module(machine.kernel).path))}
                    echo 0 >/proc/sys/kernel/nmi_watchdog
                fi
                {sepia} collect --backend $backend -r $backend {collect(machine)} >&2
                {sepia} report {report} -r $backend --format json | tr -d '\\n'; echo
            done"""
    return script


def explore(command):
    return on_both_backends(lambda machine: f"uarch-exploration -F 5000 -- {command}", "uarch --group-by function")


def reports(guest):
    assert guest.kernel_complaints == []
    found = [json.loads(line) for line in guest.output.splitlines()]
    assert tuple(report["backend"] for report in found) == BACKENDS
    return found


def values(rows, names, **keys):
    return {row["metric"]: row["value"] for row in rows
            if row["metric"] in names and all(row[key] == value for key, value in keys.items())}


def only(names, expected):
    return {name: expected[name] for name in names}


@in_guest(explore("./bottlenecks"), on=[SKYLAKE, ICE_LAKE, SAPPHIRE_RAPIDS, ZEN4], timeout=300)
def test_each_function_gets_its_own_bottleneck_on_both_backends(guest):
    on_perf, on_driver = reports(guest)
    for function, (leaves, _) in FUNCTIONS.items():
        for report in (on_perf, on_driver):
            assert values(report["rows"], LEVEL_ONE, function=function) == approx(only(LEVEL_ONE, tree(leaves)), abs=2)
            assert values(report["rows"], LEAVES, function=function) == approx(only(LEAVES, tree(leaves)), abs=3)
            row, = (row for row in report["breakdown"] if row["function"] == function)
            leaf, = (node for node in report["rows"]
                     if (node["function"], node["metric"]) == (function, LEAVES[leaves.index(max(leaves))]))
            assert row["bottleneck"] == leaf["parent" if leaf["uncertain"] else "metric"]
        assert values(on_driver["rows"], tree(leaves), function=function) == approx(
            values(on_perf["rows"], tree(leaves), function=function), abs=2)
    for report in (on_perf, on_driver):
        assert len(report["advice"]) == 3
        for advice in report["advice"]:
            leaves = FUNCTIONS[advice["subject"]][0]
            assert advice["bottleneck"].startswith(LEVEL_ONE[leaves.index(max(leaves)) // 2])
        assert values(report["whole"], LEVEL_ONE) == approx(only(LEVEL_ONE, whole_program()), abs=3)


@in_guest(explore("./bottlenecks 30000"), on=[SKYLAKE, ZEN4], timeout=300)
def test_functions_that_alternate_faster_than_the_period_are_right_or_uncertain(guest):
    for report in reports(guest):
        rows = [row for row in report["rows"] if row["function"] in FUNCTIONS and row["metric"] in LEVEL_ONE + LEAVES]
        # A function may get no sample of a rare event; what divides by it then has no value.
        claimed = [row for row in rows if row["value"] is not None and not row["uncertain"]]
        assert len(rows) == 48 and len(claimed) >= 24
        # A margin is two standard deviations. Below 2 points, the model's rounding is larger than chance.
        misses = [(row, abs(row["value"] - tree(FUNCTIONS[row["function"]][0])[row["metric"]]) /
                   max(2 / 3, row["margin"] / 2)) for row in claimed]
        # A margin is itself estimated, from few samples where an event is rare.
        assert max(miss for _, miss in misses) <= 1.15 * chance.deviations(len(claimed)), misses
        # A node and its two leaves miss together. Each of the three passes 3 deviations 0.27% of the time.
        far = {(row["function"], row["parent"] or row["metric"]) for row, miss in misses if miss > 3}
        assert len(far) / 16 == chance.at_most(3 * 0.0027, 16), misses


@in_guest(explore("sh -c 'taskset -c 0 ./known_rates; taskset -c 1 ./known_rates'"), on=HYBRID, timeout=300)
def test_core_types_are_reported_apart(guest):
    expected = {"Retiring": 30, "Bad_Speculation": 15, "Frontend_Bound": 20, "Backend_Bound": 35}
    for report in reports(guest):
        for core_type, width in (("core", 6), ("atom", 5)):
            assert values(report["rows"], LEVEL_ONE, function="parent", core_type=core_type) == approx(expected, abs=2)
            row, = (row for row in report["breakdown"] if (row["function"], row["core_type"]) == ("parent", core_type))
            assert row["IPC"] == approx(0.25 * width, rel=0.05)


@in_guest(explore("./known_rates"), on=ZEN3, timeout=300)
def test_a_cpu_without_a_model_gets_the_generic_metrics_and_is_told_so(guest):
    for report in reports(guest):
        assert any("only generic metrics" in warning for warning in report["warnings"])
        assert {row["value"] for row in report["rows"]} == {None}
        row, = (row for row in report["breakdown"] if row["function"] == "parent")
        assert (row["IPC"], row["L1D_MPKI"]) == approx((1.5, 40), rel=0.05)


# Of known_rates.c, in a thousand instructions.
RATES = {"branches": 150, "L1-dcache-load-misses": 40, "dTLB-load-misses": 3, "iTLB-load-misses": 2}


def three_times_the_counters(machine):
    count = 3 * (6 if machine == ZEN4 else 4)
    names = [list(RATES)[index % len(RATES)] for index in range(count)]
    events = ",".join(f"cpu/{name},name={name}#{index}/u" for index, name in enumerate(names))
    return f"events --count -e {shlex.quote(events)} -- sh -c '{4 * './known_rates; '}'"


@in_guest(on_both_backends(three_times_the_counters, "hw-events"), on=[SKYLAKE, ZEN4], timeout=300)
def test_multiplexed_counts_are_scaled_to_the_truth(guest, machine):
    for report in reports(guest):
        assert len(report["rows"]) == (18 if machine == ZEN4 else 12)
        for row in report["rows"]:
            assert row["count"] == approx(400_000 * RATES[row["event"].split("#")[0]], rel=0.05), row
            assert 15 < row["counted_percent"] < 45


def collect_nothing(analysis):
    return f"cd /tmp; {shlex.quote(str(driver_builds.targets('sepia')))}/bin/collect {analysis} -- true"


@pytest.mark.parametrize("analysis", ["uarch-exploration", "memory-access"])
@in_guest(collect_nothing, on=NO_PMU)
def test_without_a_pmu_it_says_why_and_what_to_use(guest, analysis):
    assert guest.status == 125
    assert all(words in guest.stderr for words in ("no PMU", "virtual machine", "collect hotspots"))
    assert "%" not in guest.stdout + guest.stderr
