"""`collect threading` on programs whose waits are known by construction."""

import os
import signal

import pytest

from sepia_cli import MAIN, THREAD, WORKLOADS, Sepia

KNOWN_WAITS = [(f"{MAIN};nap_300_ms", "sleep", 0.3), (f"{THREAD};want_lock", "lock or condition", 0.6),
               (f"{THREAD};read_pipe", "network or pipe", 0.4), (f"{MAIN};await_child", "waiting for a child", 0.2)]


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
    for stack, kind, seconds in KNOWN_WAITS:
        found = result.stacks("--weight", "wait", "--filter", f"wait={kind}")
        assert found.count(f"(?:.*;)?{stack.split(';')[-1]}") / 1e6 == pytest.approx(seconds, rel=0.1), found
        assert found.count(stack) / 1e6 == pytest.approx(seconds, rel=0.1), found


def test_a_threads_states_add_up_to_its_life(known_waits):
    report = known_waits.report("threading")
    lives = {row["thread"]: row for row in report["rows"] if row["tid"] != row["pid"]}
    assert {name: row["lifetime_seconds"] for name, row in lives.items()} == pytest.approx(
        {"locker": 0.6, "reader": 0.4}, rel=0.1)
    assert known_waits.query("SELECT count(*) FROM thread_times WHERE end_ns - start_ns != running_ns + runnable_ns "
                             "+ blocked_ns") == [(0,)]
    assert known_waits.report("hotspots", "--weight",
                              "wait")["total_seconds"] == pytest.approx(report["blocked_seconds"])
    assert known_waits.report("hotspots", "--weight", "wall")["total_seconds"] == pytest.approx(
        sum(row["lifetime_seconds"] for row in report["rows"]), abs=0.03)


def test_the_contended_lock_is_named(known_waits):
    report = known_waits.report("threading")
    lock = report["locks"][0]
    assert (lock["lock"], lock["type"], lock["threads"]) == ("ledger_lock", "mutex", 1)
    assert lock["site"].endswith("< want_lock") and "ledger_lock" in topics(report)["lock contention"]
    if any("Wakers are not named" in note for note in report["notes"]):
        pytest.skip("the scheduler's tracepoints are not visible here")
    assert lock["waker"] == f"waits (tid {lock['pid']})"


def test_a_range_of_time_cuts_waits_at_its_ends(known_waits):
    options = "--time-filter", "0.13:0.25", "--filter", "thread=locker"
    assert known_waits.report("hotspots", "--weight", "wait",
                              *options)["total_seconds"] == pytest.approx(0.12, abs=1e-5)
    row, = known_waits.report("threading", *options)["rows"]
    assert row["blocked_seconds"] == pytest.approx(0.12, abs=1e-4) and row["waits"] is None


def test_two_spinners_on_one_cpu_each_run_half_of_their_lives(collector):
    report = collector("pinned").report("threading")
    spinners = [row for row in report["rows"] if row["thread"] == "spinner"]
    assert len(spinners) == 2
    for row in spinners:
        assert row["running_seconds"] / row["lifetime_seconds"] == pytest.approx(0.5, abs=0.05)
        assert row["runnable_seconds"] / row["lifetime_seconds"] == pytest.approx(0.5, abs=0.05)
    assert report["cpus_in_use"][1]["percent"] > 80 and "oversubscription" in topics(report)
    assert report["threads"] == len(report["rows"]) == 3


def test_a_deadlock_shows(collector):
    report = collector("deadlock", options=["--duration", "0.6", "--end-command"],
                       status=128 + signal.SIGTERM).report("threading")
    assert {(row["lock"], row["site"].split(" < ")[1]) for row in report["still_blocked"]} == {
        ("other_lock", "lock_forwards"), ("ledger_lock", "lock_backwards")}
    assert all(row["seconds"] > 0.4 for row in report["still_blocked"]) and "deadlock" in topics(report)


def test_waits_that_end_well_are_no_deadlock(known_waits):
    report = known_waits.report("threading")
    assert report["still_blocked"] == [] and "deadlock" not in topics(report)


def test_short_waits_are_estimated_and_their_total_is_measured(sepia):
    result = collect(sepia, "short")
    brief, longer = map(float, result.process.stdout.split())
    wall = result.seconds_by_function("total", "--weight", "wall")
    assert wall["doze_longer"] / (wall["doze_longer"] + wall["doze_briefly"]) == pytest.approx(
        longer / (brief + longer), abs=0.1)
    summary = result.summary()
    assert summary["blocked_estimated_seconds"] > summary["blocked_seconds"] / 2
    assert sum(summary[f"blocked_{basis}_seconds"]
               for basis in ("seen", "estimated", "unseen")) == pytest.approx(summary["blocked_seconds"])


def test_every_switch_of_a_ping_pong_is_counted_in_a_small_result(sepia):
    result = collect(sepia, "pingpong", 100_000)
    summary = result.summary()
    assert summary["context_switches"] == pytest.approx(200_000, rel=0.04)
    assert summary["running_seconds"] == pytest.approx(summary["cpu_seconds"], rel=0.1)
    assert any("switched too often" in note for note in summary["notes"])
    assert (result.path / "result.db").stat().st_size < 1 << 20
    assert sum(row["percent"] for row in result.report("threading")["cpus_in_use"][2:]) < 5


def test_waits_after_a_flood_of_switches_are_exact_again(ordinary_user):
    program = ordinary_user.copy_workload("waits")
    flood_then_waits = f"{program} pingpong 50000; sleep 0.1; {program} known"
    result = ordinary_user.collect("sh", "-c", flood_then_waits, analysis="threading")
    blocked = result.seconds_by_function("total", "--weight", "wait")
    assert (blocked["nap_300_ms"], blocked["want_lock"]) == pytest.approx((0.3, 0.6), rel=0.1)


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
