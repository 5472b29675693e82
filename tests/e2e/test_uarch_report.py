"""`report uarch` on real readings, on counts with known answers, and against Intel's own formulas."""

import json
import random
import re

import pytest
from pytest import approx

from perf_stat_files import LEVEL_ONE, PERFMON, SHARED, Imported, needs_shared, stat_text
from sepia_cli import Sepia

ALDER_LAKE, SAPPHIRE_RAPIDS, SKYLAKE = "GenuineIntel-6-97", "GenuineIntel-6-8F", "GenuineIntel-6-5E"
ZEN4, ZEN5 = "AuthenticAMD-25-11", "AuthenticAMD-26-44"
AMD_EVENTS = {"Retiring": "ex_ret_ops", "Frontend_Bound": "de_no_dispatch_per_slot.no_ops_from_frontend",
              "Backend_Bound": "de_no_dispatch_per_slot.backend_stalls"}
SLOTS = {"slots": 10000, "topdown-retiring": 2000, "topdown-bad-spec": 500, "topdown-fe-bound": 1600,
         "topdown-be-bound": 5900, "topdown-mem-bound": 4500, "int_misc.uop_dropping": 200}


@pytest.fixture
def sepia(directory):
    return Sepia(directory)


@needs_shared
@pytest.mark.parametrize("options", [[], ["--perfmon-dir", PERFMON]], ids=["built-in", "perfmon"])
def test_a_real_alder_lake_reading_gives_perfs_percentages(sepia, options):
    readme = (SHARED / "README.md").read_text()
    counts = re.findall(r"^\| `(cpu_core/.*/)` \| (\d+) \|$", readme, re.MULTILINE)
    expected = [float(re.search(rf"{name} (\d+\.\d)", readme)[1]) for name in LEVEL_ONE]
    assert Imported(sepia, stat_text(counts), ALDER_LAKE).level_one(*options) == approx(expected, abs=0.15)


@needs_shared
def test_a_real_zen_reading_gives_perfs_percentages(sepia):
    rows = re.findall(r"^\| (\w+) \(.*\) \| (\d+) \| (\d+) \| ([\d.]+) \|$", (SHARED / "README.md").read_text(),
                      re.MULTILINE)
    counts = [pair for name, count, cycles, _ in rows
              for pair in ((AMD_EVENTS[name], count), ("ls_not_halted_cyc", cycles))]
    metrics = Imported(sepia, stat_text(counts, percent="33.33"), ZEN4).metrics()
    assert {name: metrics[name] for name in AMD_EVENTS} == approx({row[0]: float(row[3]) for row in rows}, abs=0.15)
    assert metrics["Bad_Speculation"] is None


@pytest.mark.parametrize("order", [1, -1], ids=["cycles first", "cycles last"])
@pytest.mark.parametrize("same_times", [True, False])
def test_a_count_is_set_against_the_cycles_of_its_own_group(sepia, order, same_times):
    groups = [(1000, "ex_ret_ops", 2000), (2000, "de_src_op_disp.all", 5600),
              (4000, AMD_EVENTS["Backend_Bound"], 16000)]
    text = "".join(stat_text([("ls_not_halted_cyc", cycles), (name, count)][::order],
                             99 if same_times else cycles, "33.33")
                   for cycles, name, count in groups)
    assert Imported(sepia, text, ZEN5).level_one() == approx((25, 10, None, 50))


@pytest.mark.parametrize("prefix", ["cpu_atom/{}/", "{}", "{} [cpu_atom]"])
def test_core_types_are_reported_apart(sepia, prefix):
    atom = {"CPU_CLK_UNHALTED.CORE": 1000, "TOPDOWN_RETIRING.ALL": 1500, "TOPDOWN_FE_BOUND.ALL": 2000,
            "TOPDOWN_BE_BOUND.ALL": 1000}
    text = (stat_text({f"cpu_core/{name}/": count for name, count in SLOTS.items()}) +
            stat_text({prefix.format(name): count for name, count in atom.items()}, 500, "20.00"))
    imported = Imported(sepia, text, ALDER_LAKE)
    assert imported.level_one(core_type="core") == approx((20, 7, 14, 59))
    assert imported.level_one(core_type="atom") == approx((30, 10, 40, 20))


def test_the_bottleneck_is_marked_and_explained(sepia):
    imported = Imported(sepia, stat_text(SLOTS), SAPPHIRE_RAPIDS)
    report = imported.report("uarch")
    assert [row["metric"] for row in report["rows"] if row["bottleneck"]] == ["Backend_Bound", "Memory_Bound"]
    assert report["advice"][0]["figures"] == ["Backend_Bound 59.0%", "Memory_Bound 45.0%"]
    text = imported.text("uarch")
    assert re.search(r"Memory_Bound +45.0% +<- bottleneck", text) and re.search(r"Fetch_Latency +not measured", text)
    assert "It waits for data" in text


@pytest.mark.parametrize("absence", ["", "<not counted>,,int_misc.uop_dropping,0,0.00,,\n"])
def test_a_missing_input_is_not_taken_for_zero(sepia, absence):
    counts = {name: count for name, count in SLOTS.items() if name != "int_misc.uop_dropping"}
    imported = Imported(sepia, stat_text(counts) + absence, SAPPHIRE_RAPIDS)
    assert imported.level_one() == approx((20, None, None, 59))
    assert imported.metrics()["Frontend_Bound_Uncorrected"] == approx(16)
    assert "INT_MISC.UOP_DROPPING" in imported.text("uarch")


@pytest.mark.parametrize("text", [stat_text(SLOTS, 20000000, "2.00"),
                                  stat_text(SLOTS | {"int_misc.uop_dropping": 9000})],
                         ids=["a short share of time", "contradictory counts"])
def test_doubtful_figures_are_marked_and_get_no_advice(sepia, text):
    imported = Imported(sepia, text, SAPPHIRE_RAPIDS)
    report = imported.report("uarch")
    assert [row["uncertain"] for row in report["rows"] if row["metric"] == "Frontend_Bound"] == [True]
    assert report["advice"] == [] and "uncertain" in imported.text("uarch")


@pytest.mark.parametrize("counts, options", [
    ({"cycles": 1000, "int_misc.recovery_cycles": 50}, []),
    ({"cycles": 1700, "cpu_clk_unhalted.thread_any": 2000, "int_misc.recovery_cycles_any": 100}, []),
    ({"cycles": 1600, "cpu_clk_unhalted.one_thread_active": 10, "cpu_clk_unhalted.ref_xclk": 40,
      "int_misc.recovery_cycles": 50}, ["--smt", "on"]),
    ({"topdown-total-slots": 4000, "topdown-recovery-bubbles": 200}, [])],
    ids=["no SMT", "whole cores", "one thread", "perf stat --topdown"])
def test_skylakes_slots_depend_on_smt(sepia, counts, options):
    counts = counts | {"uops_issued.any": 1400, "uops_retired.retire_slots": 1200, "idq_uops_not_delivered.core": 800}
    assert Imported(sepia, stat_text(counts), SKYLAKE, *options).level_one() == approx((30, 10, 20, 40))


@pytest.mark.parametrize("model, words", [("GenuineIntel-6-3C", "no top-down model"), (None, "--cpu-model")])
def test_other_cpus_get_the_generic_metrics_and_are_told_so(sepia, model, words):
    counts = {"cycles": 4000, "instructions": 2000, "branches": 500, "branch-misses": 25, "dTLB-load-misses": 6}
    imported = Imported(sepia, stat_text(counts), model)
    metrics = imported.metrics()
    assert [metrics[name] for name in ("IPC", "Branch_Miss_Rate", "DTLB_MPKI", "Retiring")] == [0.5, 5, 3, None]
    assert words in " ".join(imported.text("uarch").split())


def test_a_result_without_hardware_events_has_no_percentages(sepia):
    Imported(sepia, "1.50,msec,task-clock,9,100.00,,\n", SKYLAKE)
    done = sepia.run("report", "uarch", status=125)
    assert "uarch-exploration" in done.stderr and done.stdout == ""


METRIC_FILES = {SKYLAKE: "SKL/metrics/skylake_metrics.json", "GenuineIntel-6-55-4": "SKX/metrics/skylakex_metrics.json",
                "GenuineIntel-6-6A": "ICX/metrics/icelakex_metrics.json",
                SAPPHIRE_RAPIDS: "SPR/metrics/sapphirerapids_metrics.json",
                "GenuineIntel-6-AD": "GNR/metrics/graniterapids_metrics.json",
                "GenuineIntel-6-AF": "SRF/metrics/sierraforest_metrics.json",
                ALDER_LAKE: "ADL/metrics/alderlake_metrics_goldencove_core.json"}


def intels_tree(model, depth):
    metrics = json.loads((PERFMON / METRIC_FILES[model]).read_text())["Metrics"]
    return [metric for metric in metrics if metric["MetricName"] in LEVEL_ONE or 1 < metric["Level"] <= depth]


def one_name(name):
    """For the names that Intel's files use for one and the same count."""
    name = re.sub(r":(perf_metrics|percore)", "", name).replace("THREAD_P_ANY", "THREAD_ANY")
    return re.sub(r"(THREAD|ANY|CORE)_P$", r"\1", name)


def judge(sepia, model, tree, seed, smt):
    """Imports random counts, and returns Python's value of each of Intel's formulas too."""
    generator = random.Random(seed)
    names = sorted({one_name(event["Name"]) for metric in tree for event in metric["Events"]})
    counts = {name: generator.randrange(10**6, 10**9) for name in names if not name.endswith(":retire_latency")}
    if "IDQ.MITE_UOPS:c5" in counts:  # On Ice Lake, these two are one event.
        counts["IDQ.MITE_CYCLES_OK"] = counts["IDQ.MITE_UOPS:c5"]
    wrapper = "cpu_core/{}/" if model == ALDER_LAKE else "{}"
    imported = Imported(sepia, stat_text({wrapper.format(name): count for name, count in counts.items()}), model,
                        "--smt", "on" if smt else "off")
    constants = {"HYPERTHREADING_ON": smt, "THREADS_PER_CORE": 1 + smt, "20": 20}
    expected = {}
    for metric in tree:
        inputs = metric["Events"] + metric["Constants"]
        if all(one_name(entry["Name"]) in counts | constants for entry in inputs):
            known = {entry["Alias"]: (counts | constants)[one_name(entry["Name"])] for entry in inputs}
            expected[metric["MetricName"]] = eval(metric["Formula"].replace("> =", ">="), {}, known)
    return imported, expected


@needs_shared
@pytest.mark.parametrize("model", METRIC_FILES)
def test_built_in_levels_agree_with_intels_formulas_on_random_counts(sepia, model):
    tree = intels_tree(model, 1 if model == "GenuineIntel-6-AF" else 2)
    for seed in range(6):
        imported, expected = judge(sepia, model, tree, seed, seed % 2)
        metrics = imported.metrics()
        assert len(expected) == len(tree) and {name: metrics[name] for name in expected} == approx(expected)


@needs_shared
@pytest.mark.parametrize("model", METRIC_FILES)
def test_every_level_of_intels_tree_is_reported_with_its_threshold(sepia, model):
    tree = intels_tree(model, 6)
    imported, expected = judge(sepia, model, tree, 1, 1)
    rows = {row["metric"]: row for row in imported.report("uarch", "--perfmon-dir", PERFMON)["rows"]}
    assert {metric["MetricName"]: metric["Level"] for metric in tree}.items() <= {
        name: row["level"] for name, row in rows.items()}.items()
    assert len(expected) > 20 and {name: rows[name]["value"] for name in expected} == approx(expected)

    by_legacy_name = {metric["LegacyName"]: expected.get(metric["MetricName"]) for metric in tree}
    for metric in tree:
        threshold = metric["Threshold"]
        known = {entry["Alias"]: by_legacy_name.get(entry["Value"]) for entry in threshold.get("ThresholdMetrics", [])}
        formula = re.sub(r"metric_\S+", lambda name: str(by_legacy_name[name[0]] / 100), threshold["Formula"])
        if metric["MetricName"] in expected and None not in known.values():
            above = eval(re.sub(r"\|+", " or ", re.sub("&+", " and ", formula)), {}, known)
            assert rows[metric["MetricName"]]["above_threshold"] == above, metric["MetricName"]
