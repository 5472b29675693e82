"""`sepia diff` on real runs of a program whose CPU time is known. The unit tests have its error rates."""

import json
import subprocess

import pytest

import chance
from sepia_cli import ROOT, Result

SOURCE = """
#include "tests/workloads/burn.h"
KEPT void steady(void) { FOR_CPU_SECONDS(0.3) SPIN(100000); }
KEPT void changed(void) { FOR_CPU_SECONDS(0.3 * FACTOR) SPIN(100000); }
int main(void) { steady(); changed(); }
"""
RATE = 4000


@pytest.fixture(scope="module")
def runs(lasting):
    """Five runs each of one build, of the same again, and of a rebuild in which `changed` takes twice as long."""
    factors = {"base": 1, "same": 1, "slow": 2}
    for side, factor in factors.items():
        subprocess.run(["gcc", "-O2", f"-I{ROOT}", f"-DFACTOR={factor}", "-xc", "-", "-o",
                        lasting.directory / f"app-{side}"], input=SOURCE, text=True, check=True)
    paths = {side: [] for side in factors}
    for run in range(5):  # In turns, so that a busy spell of the machine is no difference between the sides.
        for side in factors:
            result = lasting.collect(lasting.directory / f"app-{side}", result=f"{side}{run}", options=["-F", RATE])
            paths[side].append(result.path)
    return paths


def change_percent(sepia, runs, base_seconds, new_seconds):
    """The bound for five runs a side, by the new side's share of all their samples."""
    both = base_seconds + new_seconds
    summaries = [Result(sepia, path).summary() for path in runs["base"] + runs["slow"]]
    # A host that steals time adds samples, and one that delays timers takes some away.
    disturbed = sum(abs(summary["sampled_seconds"] - summary["cpu_seconds"]) for summary in summaries)
    share = chance.share(new_seconds / both, 5 * both * RATE, allowance=min(disturbed, 0.5) / (5 * both))
    return chance.Between(*(100 * (end / (1 - end) - 1) for end in (share.low, share.high)))


def undisturbed(sepia, paths):
    """The four of five runs that are closest to their 0.6 s."""
    return sorted(paths, key=lambda path: abs(Result(sepia, path).summary()["sampled_seconds"] - 0.6))[:4]


def diff(sepia, *arguments, status=0):
    return json.loads(sepia.run("diff", *arguments, "--format", "json", status=status).stdout)


def test_a_regression_is_found_by_function_and_path_across_a_rebuild(lasting, runs):
    report = diff(lasting, "--base", *runs["base"], "--new", *runs["slow"], "--fail-above", "10", status=1)
    assert report["verdict"] == "slower" and report["change_percent"] == change_percent(lasting, runs, 0.6, 0.9)
    assert report["change_low_percent"] < report["change_percent"] < report["change_high_percent"]
    rows = {row["function"]: row for row in report["rows"]}
    assert rows["changed"]["change_percent"] == change_percent(lasting, runs, 0.3, 0.6)
    assert rows["changed"]["verdict"] == "slower"
    assert not rows["steady"]["significant"] and report["paths"][0]["stack"][-2:] == ["main", "changed"]


def test_no_change_and_a_speedup_pass(lasting, runs):
    """The verdict allows for samples that come at random. These come by a clock, and vary far less than that."""
    # A host that stalls for tens of milliseconds changes a run's time, and "undecided" is then the right answer.
    base, again = (undisturbed(lasting, runs[side]) for side in ("base", "same"))
    same = diff(lasting, "--base", *base, "--new", *again, "--fail-above", "10%")
    assert same["verdict"] == "unchanged" and same["run_to_run_noise"] and 0 < same["detectable_percent"] < 20
    assert diff(lasting, "--base", *runs["slow"], "--new", *runs["base"], "--fail-above", "10")["verdict"] == "faster"


def test_one_result_a_side_says_what_it_cannot_know(lasting, runs):
    report = diff(lasting, runs["base"][0], runs["slow"][0])
    assert report["verdict"] == "slower" and any("can't take run-to-run noise" in text for text in report["warnings"])


def test_the_differential_flame_graph_colours_what_changed(lasting, runs):
    picture = lasting.run("diff", "--base", *runs["base"], "--new", *runs["slow"], "--format", "svg").stdout
    boxes = {line.split("<title>")[1].split("&#10;")[0]: line for line in picture.splitlines() if "<title>" in line}
    assert ", slower<" in boxes["changed"] and "within noise" in boxes["steady"]


def test_another_backend_is_a_warning(lasting, runs):
    timed = lasting.collect(lasting.directory / "app-base", result="timed", options=["--backend", "timer"])
    assert any("backends differ" in text for text in diff(lasting, runs["base"][0], timed.path)["warnings"])


def test_what_cannot_be_compared_says_why(sepia, runs, known_waits):
    for event in ("page-faults", "minor-faults"):
        sepia.collect("true", analysis="events", options=["-e", event], result=event)
    empty = sepia.collect("true", options=["--start-paused"]).path
    base = runs["base"][0]
    for arguments, words in (([base, known_waits.path], "the analysis is hotspots"), ([base, empty], "too little data"),
                             (["page-faults", "minor-faults"], "the event is page-faults"),
                             ([base, "absent"], "absent"), (["--base", base, base, "--new", base], "named twice")):
        assert words in sepia.run("diff", *arguments, status=2).stderr


def test_a_collection_that_ended_early_is_no_speedup(sepia, lasting, runs):
    cut = sepia.collect(lasting.directory / "app-slow", options=["--duration", 0.15]).path
    assert "until the command's exit" in sepia.run("diff", runs["base"][0], cut, "--fail-above", 5, status=2).stderr


def test_what_was_timed_or_counted_has_no_sampling_noise(sepia):
    naps = [sepia.collect("sleep", length, analysis="threading", result=length) for length in ("0.3", "0.6")]
    short, long = (nap.summary()["elapsed_seconds"] for nap in naps)
    report = diff(sepia, *(nap.path for nap in naps), "--weight", "wall", "--fail-above", 20, status=1)
    assert report["change_low_percent"] > 0.7 * 100 * (long / short - 1)
    faults = [
        sepia.collect("/usr/bin/python3", "-S", "-c", f"[b'x' * 4000 + bytes(n % 9) for n in range({count})]",
                      analysis="events", options=["-e", "page-faults:u", "--period", 1], result=f"faults{count}").path
        for count in (1000, 1100)]
    assert diff(sepia, *faults)["verdict"] == "slower"
