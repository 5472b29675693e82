"""`collect threading` on programs whose waits are known by construction."""

import os
import re
import signal

import pytest

import chance
from sepia_cli import BACKEND, MAIN, THREAD, WORKLOADS, Sepia

KNOWN_WAITS = [(MAIN, "nap_300_ms", "sleep"), (THREAD, "want_lock", "lock or condition"),
               (THREAD, "read_pipe", "network or pipe"), (MAIN, "await_child", "waiting for a child")]
with_estimates = pytest.mark.skipif(BACKEND == "bpf", reason="BPF has every wait's stack: see test_bpf.py")


@pytest.fixture(params=["as it is", "nobody", "timer"])
def collector(request, directory, can_sample):
    sepia = Sepia(directory) if request.param == "as it is" else Sepia(directory).as_ordinary_user()
    return lambda *arguments, options=(), **more: sepia.collect(
        sepia.copy_workload("waits"), *arguments, analysis="threading",
        options=[*options, *(["--backend", "timer"] if request.param == "timer" else [])], **more)


def collect(sepia, *arguments, **more):
    return sepia.collect(WORKLOADS / "waits", *arguments, analysis="threading", **more)


def topics(report):
    return {row["topic"]: row["figures"] for row in report["advice"]}


def test_known_waits_land_on_their_stacks(collector):
    result = collector("known")
    for callers, function, kind in KNOWN_WAITS:
        found = result.stacks("--weight", "wait", "--filter", f"wait={kind}")
        due = result.about_waiting(result.printed_figures()[function])
        assert found.count(f"(?:.*;)?{function}") / 1e6 == due, found
        assert found.count(f"{callers};{function}") / 1e6 == due, found


def test_a_contended_lock_is_taken_in_and_advised_once(known_waits):
    [lock] = [row for row in known_waits.report("advice")["rows"] if row["kind"] == "lock-contention"]
    assert lock["seconds"] == pytest.approx(known_waits.report("threading")["locks"][0]["seconds"])
    assert known_waits.process.stderr.count("Hold it for less long") == 1


def test_a_threads_states_add_up_to_its_life(known_waits):
    report = known_waits.report("threading")
    lives = {row["thread"]: row for row in report["rows"] if row["tid"] != row["pid"]}
    assert {name: row["lifetime_seconds"] for name, row in lives.items()} == {
        thread: known_waits.about_waiting(known_waits.printed_figures()[function])
        for thread, function in (("locker", "want_lock"), ("reader", "read_pipe"))}
    assert known_waits.query("SELECT count(*) FROM thread_times WHERE end_ns - start_ns != running_ns + runnable_ns "
                             "+ blocked_ns") == [(0,)]
    assert known_waits.report("hotspots", "--weight",
                              "wait")["total_seconds"] == pytest.approx(report["blocked_seconds"])
    # Only the running time is sampled.
    running = known_waits.report("hotspots", "--weight", "wall")["total_seconds"] - sum(
        row["blocked_seconds"] + row["runnable_seconds"] for row in report["rows"])
    assert running == chance.cpu_time(report["running_seconds"], 0.001, known_waits.stolen, stretches=10)


def test_the_contended_lock_is_named(known_waits):
    report = known_waits.report("threading")
    lock = report["locks"][0]
    assert (lock["lock"], lock["type"], lock["threads"]) == ("ledger_lock", "mutex", 1)
    assert lock["site"].endswith("< want_lock") and "ledger_lock" in topics(report)["lock contention"]
    if any("Wakers are not named" in note for note in report["notes"]):
        pytest.skip("the scheduler's tracepoints are not visible here")
    assert lock["waker"] == f"waits (tid {lock['pid']})"


def test_a_range_of_time_cuts_waits_at_its_ends(known_waits):
    locker, = known_waits.report("threading", "--filter", "thread=locker")["rows"]
    middle = round(locker["start_seconds"] + locker["lifetime_seconds"] / 2, 2)
    options = "--time-filter", f"{middle:.2f}:{middle + 0.12:.2f}", "--filter", "thread=locker"
    assert known_waits.report("hotspots", "--weight", "wait",
                              *options)["total_seconds"] == pytest.approx(0.12, abs=1e-5)
    row, = known_waits.report("threading", *options)["rows"]
    assert row["blocked_seconds"] == pytest.approx(0.12, abs=1e-4) and row["waits"] is None


def test_two_spinners_on_one_cpu_each_run_half_of_their_lives(collector):
    result = collector("pinned")
    report = result.report("threading")
    spinners = [row for row in report["rows"] if row["thread"] == "spinner"]
    assert len(spinners) == 2
    within = 0.05 + result.stolen  # To the scheduler, a thread runs while the hypervisor has its CPU.
    for row in spinners:
        ran = result.printed_figures()[str(row["tid"])]  # A half, unless a stranger came to that CPU.
        assert row["running_seconds"] / row["lifetime_seconds"] == pytest.approx(ran, abs=within)
        assert row["runnable_seconds"] / row["lifetime_seconds"] == pytest.approx(1 - ran, abs=within)
    assert report["cpus_in_use"][1]["percent"] > 80 * sum(result.printed_figures().values())
    assert "oversubscription" in topics(report)
    assert report["threads"] == len(report["rows"]) == 3


def test_a_deadlock_shows(collector):
    report = collector("deadlock", options=["--duration", "1", "--end-command"],
                       status=128 + signal.SIGTERM).report("threading")
    assert {(row["lock"], row["site"].split(" < ")[1]) for row in report["still_blocked"]} == {
        ("other_lock", "lock_forwards"), ("ledger_lock", "lock_backwards")}
    shorter_life = min(row["lifetime_seconds"] for row in report["rows"])
    assert all(row["seconds"] > 0.7 * shorter_life for row in report["still_blocked"]) and "deadlock" in topics(report)


def test_waits_that_end_well_are_no_deadlock(known_waits):
    report = known_waits.report("threading")
    assert report["still_blocked"] == [] and "deadlock" not in topics(report)


@with_estimates
def test_short_waits_are_estimated_and_their_total_is_measured(sepia):
    result = collect(sepia, "short")
    brief, longer = map(float, result.process.stdout.split())
    wall = result.seconds_by_function("total", "--weight", "wall")
    summary = result.summary()
    # The samples weigh unevenly, and a wait that ends late ends later still for the thread that timed it.
    assert wall["doze_longer"] / (wall["doze_longer"] + wall["doze_briefly"]) == chance.share(
        longer / (brief + longer), summary["samples"], allowance=0.04)
    assert summary["blocked_estimated_seconds"] > summary["blocked_seconds"] / 2
    assert sum(summary[f"blocked_{basis}_seconds"]
               for basis in ("seen", "estimated", "unseen")) == pytest.approx(summary["blocked_seconds"])


@with_estimates
def test_every_switch_of_a_ping_pong_is_counted_in_a_small_result(sepia):
    result = collect(sepia, "pingpong", 100_000)
    summary = result.summary()
    made = int(re.search(r"(\d+) switches made", result.process.stderr)[1])
    assert summary["context_switches"] == pytest.approx(made, rel=0.04) and made > 190_000
    assert summary["running_seconds"] == pytest.approx(summary["cpu_seconds"],
                                                       abs=0.1 * summary["cpu_seconds"] + result.stolen)
    assert any("switched too often" in note for note in summary["notes"])
    assert (result.path / "result.db").stat().st_size < 1 << 20
    assert sum(row["percent"] for row in result.report("threading")["cpus_in_use"][2:]) < 5


def test_waits_after_a_flood_of_switches_are_exact_again(ordinary_user):
    program = ordinary_user.copy_workload("waits")
    flood_then_waits = f"{program} pingpong 50000 >/dev/null; sleep 0.1; {program} known"
    result = ordinary_user.collect("sh", "-c", flood_then_waits, analysis="threading")
    blocked = result.seconds_by_function("total", "--weight", "wait")
    for function in ("nap_300_ms", "want_lock"):
        assert blocked[function] == result.about_waiting(result.printed_figures()[function])


def test_a_serial_phase_is_named(sepia):
    assert "prepare_alone" in topics(collect(sepia, "phases").report("threading"))["serial phase"]


@pytest.mark.parametrize("arguments, is_uneven", [([], True), (["even"], False)])
def test_uneven_work_between_openmp_threads_is_named(sepia, arguments, is_uneven):
    environment = {**os.environ, "OMP_WAIT_POLICY": "active"}
    report = sepia.collect(WORKLOADS / "uneven-team", *arguments, analysis="threading",
                           env=environment).report("threading")
    assert ("OpenMP imbalance" in topics(report)) == is_uneven


def test_a_result_without_waits_says_how_to_get_them(shares):
    for arguments in (["threading"], ["hotspots", "--weight", "wait"]):
        assert "collect threading" in shares.sepia.run("report", *arguments, "-r", shares.path, status=125).stderr
