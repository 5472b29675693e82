"""The vendors' top-down formulas, on perf's counts, give back the shares that a workload chose."""

import json

import pytest
from pytest import approx

from guest import ROOT, in_guest
from machine_workloads import workload
from test_machine_pmu import HYBRID, ICE_LAKE, SAPPHIRE_RAPIDS, SKYLAKE, ZEN4, perf_counts, stat

PERFMON = ROOT.parent / "shared" / "data" / "perfmon"
needs_perfmon = pytest.mark.skipif(not PERFMON.is_dir(), reason=f"Intel's perfmon data is not in {PERFMON}")

# Those of known_rates.c.
SHARES = {"Retiring": 30, "Heavy_Operations": 5, "Bad_Speculation": 15, "Branch_Mispredicts": 12,
          "Frontend_Bound": 20, "Fetch_Latency": 14, "Backend_Bound": 35, "Memory_Bound": 26}

# Linux's numbers for the slots counter and the fields of PERF_METRICS.
SLOTS_GROUP = {"TOPDOWN.SLOTS:perf_metrics": 0x400} | {
    f"PERF_METRICS.{field}": 0x8000 + 0x100 * number
    for number, field in enumerate(["RETIRING", "BAD_SPECULATION", "FRONTEND_BOUND", "BACKEND_BOUND",
                                    "HEAVY_OPERATIONS", "BRANCH_MISPREDICTS", "FETCH_LATENCY",
                                    "MEMORY_BOUND"])}
FIXED = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.THREAD": 0x3c, "CPU_CLK_UNHALTED.THREAD_ANY": 0x3c,
         "CPU_CLK_UNHALTED.CORE": 0x3c}

FILES = {
    SKYLAKE: ("SKX/events/skylakex_core.json", "SKX/metrics/skylakex_metrics.json"),
    ICE_LAKE: ("ICX/events/icelakex_core.json", "ICX/metrics/icelakex_metrics.json"),
    SAPPHIRE_RAPIDS: ("SPR/events/sapphirerapids_core.json", "SPR/metrics/sapphirerapids_metrics.json"),
    HYBRID: ("ADL/events/alderlake_goldencove_core.json",
             "ADL/metrics/alderlake_metrics_goldencove_core.json"),
}


def encodings(file):
    codes = {}
    for event in json.loads((PERFMON / file).read_text())["Events"]:
        if "," not in event["EventCode"] + event["UMask"]:
            code = int(event["EventCode"], 16) | int(event["UMask"], 16) << 8 | int(event["EdgeDetect"]) << 18
            codes[event["EventName"]] = code | int(event["CounterMask"]) << 24
            codes[event["EventName"] + ":c1"] = code | 1 << 24
    return codes | FIXED | SLOTS_GROUP


def metrics(machine):
    listed = json.loads((PERFMON / FILES[machine][1]).read_text())["Metrics"]
    return [metric for metric in listed if metric["MetricName"] in SHARES]


def count_on_cpu(cpu, pmu, codes):
    """A command that counts each event under its name, with "_" for ":"."""
    specs = {name: f"{pmu}/config={code:#x},name={name.replace(':', '_')}/" for name, code in codes.items()}
    group = [specs.pop(name) for name in SLOTS_GROUP if name in specs]
    events = ["{" + ",".join(group) + "}"] * bool(group) + list(specs.values())
    return f"taskset -c {cpu} " + stat(events, workload("known_rates") + " long")


def count_intel_inputs(machine):
    codes = encodings(FILES[machine][0])
    names = [event["Name"] for metric in metrics(machine) for event in metric["Events"]]
    wanted = {name: codes[name] for name in names}
    return count_on_cpu(0, "cpu_core" if machine == HYBRID else "cpu", wanted)


@needs_perfmon
@in_guest(count_intel_inputs, on=FILES)
def test_intels_formulas_give_the_chosen_shares(guest, machine):
    counts = perf_counts(guest.output)
    shares = {}
    for metric in metrics(machine):
        inputs = {event["Alias"]: counts[event["Name"].replace(":", "_")] for event in metric["Events"]}
        shares[metric["MetricName"]] = eval(metric["Formula"], {"smt_on": False}, inputs)
    assert shares == approx(SHARES, abs=1)


GRACEMONT = {"Retiring": "TOPDOWN_RETIRING.ALL", "Bad_Speculation": "TOPDOWN_BAD_SPECULATION.ALL",
             "Frontend_Bound": "TOPDOWN_FE_BOUND.ALL", "Backend_Bound": "TOPDOWN_BE_BOUND.ALL",
             "Fetch_Latency": "TOPDOWN_FE_BOUND.FRONTEND_LATENCY"}


def count_gracemont_inputs():
    codes = encodings("ADL/events/alderlake_gracemont_core.json")
    return count_on_cpu(1, "cpu_atom", {name: codes[name] for name in [*GRACEMONT.values(),
                                                                       "CPU_CLK_UNHALTED.CORE"]})


@needs_perfmon
@in_guest(count_gracemont_inputs, on=HYBRID)
def test_efficiency_cores_give_the_chosen_shares_of_five_slots(guest):
    counts = perf_counts(guest.output)
    slots = 5 * counts["CPU_CLK_UNHALTED.CORE"]
    for metric, event in GRACEMONT.items():
        assert 100 * counts[event] / slots == approx(SHARES[metric], abs=1)


# AMD's Processor Programming Reference for family 19h model 11h, "Pipeline Utilization".
ZEN4_EVENTS = {"clocks": 0x76, "retired": 0xc1, "microcode": 0x1000000c2, "dispatched": 0x7aa,
               "no_ops": 0x1000001a0, "no_ops_at_all": 0x1060001a0, "stalls": 0x100001ea0,
               "mispredicts": 0xc3, "resyncs": 0x96, "incomplete": 0x2d6, "incomplete_loads": 0xa2d6}


@in_guest(lambda: count_on_cpu(0, "cpu", ZEN4_EVENTS), on=ZEN4)
def test_amds_formulas_give_the_chosen_shares(guest):
    n = perf_counts(guest.output)
    bad = n["dispatched"] - n["retired"]
    slots = {"Retiring": n["retired"], "Heavy_Operations": n["microcode"], "Bad_Speculation": bad,
             "Branch_Mispredicts": bad * n["mispredicts"] / (n["mispredicts"] + n["resyncs"]),
             "Frontend_Bound": n["no_ops"], "Fetch_Latency": 6 * n["no_ops_at_all"],
             "Backend_Bound": n["stalls"],
             "Memory_Bound": n["stalls"] * n["incomplete_loads"] / n["incomplete"]}
    assert {name: 100 * value / (6 * n["clocks"]) for name, value in slots.items()} == approx(SHARES, abs=1)
