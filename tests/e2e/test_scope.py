"""Choosing whom to profile and when: attaching, pausing, stopping, and sepia control."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import chance
from sepia_cli import MAIN, THREAD, TIMEOUT, WORKLOADS, wait_until

SHARES = WORKLOADS / "shares-bfd-pie"
STACKS = WORKLOADS / "stacks-bfd"
# The CPU time of a process that is still running is known only in hundredths of a second.
COARSE_CLOCKS = 0.04
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="this needs root")


@contextmanager
def running(*command):
    process = subprocess.Popen([str(word) for word in command], start_new_session=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def control(result, *words, **options):
    return result.sepia.run("control", *words, "-r", result.path, **options)


def test_attaching_finds_existing_threads_children_and_mappings(ordinary_user):
    lifetimes = ordinary_user.copy_workload("lifetimes")
    shares = ordinary_user.copy_workload(SHARES.name)
    script = f"'{lifetimes}' threads 2 60 & '{shares}' 60"
    with running(*ordinary_user.prefix, "sh", "-c", script) as target:
        wait_until(lambda: subprocess.run(["pgrep", "-wc", "-s", str(target.pid)], capture_output=True,
                                          text=True).stdout == "5\n")
        result = ordinary_user.start(options=["--pid", target.pid])
        result.wait_for_samples(2000)
        result.process.terminate()
        assert result.process.wait(TIMEOUT) == 0
        assert target.poll() is None
    stacks = result.stacks()
    assert stacks.share(f"{THREAD};thread_work;burn|{MAIN}") == chance.at_least(0.997, stacks.samples), stacks
    shares = result.stacks("--filter", f"process={SHARES.name}")
    assert shares.share(f"{MAIN};call_sixty;sixty") == chance.share(0.6, shares.samples)
    assert len(result.report("hotspots", "--group-by", "thread")["rows"]) == 3
    assert result.summary()["cpu_time_coverage"] == result.whole_coverage(3, COARSE_CLOCKS)


def test_attaching_follows_new_children_and_ends_with_the_process(sepia):
    with running("sh", "-c", f"until [ -e '{sepia.directory}/go' ]; do sleep 0.1; done; '{STACKS}' large") as target:
        result = sepia.start(options=["--pid", target.pid])
        result.wait_until_collecting()
        (sepia.directory / "go").touch()
        assert result.process.wait(TIMEOUT) == 0
    assert result.stacks().count(f"{MAIN};large_frame;burn") == result.about_ms(300)


def test_a_killed_collector_leaves_an_attached_process_running(sepia):
    with running(SHARES, 60) as target:
        result = sepia.start(options=["--pid", target.pid])
        result.wait_for_samples(20)
        result.process.kill()
        result.process.wait()
        wait_until(lambda: "State:\tR" in Path(f"/proc/{target.pid}/status").read_text())


def test_a_pid_that_is_gone_or_someone_elses_is_refused(ordinary_user):
    with running("true") as gone:
        gone.wait()
    for pid, words in ((gone.pid, "there is no process"), (1, "another user's")):
        assert words in ordinary_user.collect(options=["--pid", pid], status=125).process.stderr
    assert not (ordinary_user.directory / "result").exists()


def test_a_duration_ends_the_collection_and_not_the_target(sepia):
    result = sepia.collect("sh", "-c", f"'{SHARES}' 1.5; exit 7", options=["--duration", "0.5"], status=7)
    summary = result.summary()
    assert summary["state"] == "finalized" and summary["elapsed_seconds"] >= 0.5
    assert 0 < summary["sampled_seconds"] < 1.1 + result.stolen
    assert summary["sampled_seconds"] == result.about(summary["cpu_seconds"]).widened(COARSE_CLOCKS)


def test_nothing_is_collected_before_resuming(sepia):
    result = sepia.collect(SHARES, 1.2, options=["--resume-after", "0.5"])
    assert result.stacks("--time-filter", ":0.5").total() == 0
    summary = result.summary()
    assert summary["paused_seconds"] >= 0.5 and summary["samples"] > 100
    assert summary["cpu_time_coverage"] == result.whole_coverage()


def test_control_pauses_resumes_marks_and_stops(sepia):
    script = (f"for case in large realigned recursion signal; do read go; '{STACKS}' $case; echo done; done; exit 3")
    result = sepia.start("sh", "-c", script, options=["--start-paused"], stdin=subprocess.PIPE)
    result.wait_until_collecting()

    def run_next_case():
        print(file=result.process.stdin, flush=True)
        assert result.process.stdout.readline() == "done\n"

    assert "paused" in control(result, "status").stdout
    run_next_case()
    assert "running" in control(result, "resume").stdout
    control(result, "mark", "the middle")
    run_next_case()
    control(result, "pause")
    run_next_case()
    control(result, "resume")
    control(result, "stop")
    assert result.query("SELECT state FROM summary") == [("finalized",)]
    assert "no collection is running" in control(result, "status", status=125).stderr
    run_next_case()
    assert result.process.wait(TIMEOUT) == 3

    stacks = result.stacks().through("burn")
    assert stacks.total() == stacks.through("realigned").total() == result.about_ms(300)
    assert [mark["name"] for mark in result.summary()["marks"]] == ["the middle"]


@as_root
def test_only_the_owner_controls_a_collection(sepia, ordinary_user):
    result = sepia.start("cat", stdin=subprocess.PIPE)
    result.wait_until_collecting()
    assert "only its owner" in ordinary_user.run("control", "stop", "-r", result.path, status=125).stderr
    assert "running" in control(result, "status").stdout
    result.process.communicate(timeout=TIMEOUT)


def test_a_data_limit_ends_the_collection_and_says_so(sepia):
    result = sepia.collect(SHARES, 1.5, options=["--data-limit", "10K"])
    assert "--data-limit" in result.process.stderr
    assert result.summary()["samples"] < 1200


@as_root
def test_system_wide_sees_a_stranger(sepia):
    with running(sepia.copy_workload(SHARES.name, to="stranger"), 60):
        result = sepia.collect(STACKS, "large", options=["--system-wide"])
    stranger = result.stacks("--filter", "process=stranger")
    assert stranger.share(MAIN) == chance.at_least(0.99, stranger.samples)
    # The two may take turns on one CPU.
    assert result.stacks().count(f"{MAIN};large_frame;burn") == result.about_ms(300, stretches=100)


@as_root
def test_short_processes_are_covered_and_strangers_left_out(sepia):
    with running(sepia.copy_workload(SHARES.name, to="stranger"), 60):
        result = sepia.collect("sh", "-c", "for run in $(seq 4000); do /bin/true; done")
    summary = result.summary()
    due = 1000 * summary["cpu_seconds"]
    allowance = chance.CLOCKS_DISAGREE_BY * due + 1000 * result.stolen
    assert 1000 * summary["sampled_seconds"] == chance.count(due, allowance)
    names = {row["process"] for row in result.report("hotspots", "--group-by", "process")["rows"]}
    assert {"sh", "true"} <= names <= {"sh", "true", "seq"}


def test_without_privileges_the_summary_says_what_short_processes_cost(ordinary_user):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("this machine lets any user sample the kernel")
    result = ordinary_user.collect("sh", "-c", "for run in $(seq 500); do /bin/true; done")
    assert "The samples cover only" in " ".join(result.process.stderr.split())


def intervals(result):
    return sorted(result.path.glob("result-*.db"))


def test_continuous_intervals_add_up_and_are_read_by_clock_time_while_it_runs(sepia):
    script = f"'{STACKS}' large 0.6; date +%s.%N; '{STACKS}' realigned 0.6; echo; read go; true"
    options = ["--continuous", "--interval", "0.2", "-F", "500", "--cpu-budget", "100"]
    result = sepia.start("sh", "-c", script, options=options, stdin=subprocess.PIPE)
    between = "@" + result.process.stdout.readline().strip()
    result.process.stdout.readline()
    ended = len(intervals(result))
    wait_until(lambda: len(intervals(result)) > ended + 1)

    for option, function in (("--until", "large_frame"), ("--since", "realigned")):
        stacks = result.stacks(option, between).through("burn")
        assert stacks.count(f"{MAIN};{function}") == stacks.total() == result.about(0.6) * 500, stacks
    result.process.communicate(timeout=TIMEOUT)
    summary = result.summary()
    assert summary["parts"] > 5 and summary["cpu_time_coverage"] == result.whole_coverage(2)
    half = summary["elapsed_seconds"] / 2
    assert result.stacks("--time-filter", f"{half}:").through("realigned").total() > 0


def test_continuous_keeps_within_its_disk_limit_and_removes_only_its_own(sepia):
    (sepia.directory / "result").mkdir()
    (sepia.directory / "result" / "notes.db").write_text("mine")
    options = ["--continuous", "--interval", "0.1", "--data-limit", "200K"]
    first = sepia.collect("sleep", 0.3, options=options)
    oldest = intervals(first)[0]
    result = sepia.collect("sleep", 2, options=options)
    assert not oldest.exists() and len(intervals(result)) >= 2
    assert sum(path.stat().st_size for path in intervals(result)) <= 210 << 10
    assert (result.path / "notes.db").read_text() == "mine"


def test_continuous_lowers_its_rate_to_hold_its_budget(sepia):
    with running(SHARES, 60) as target:
        options = ["--pid", target.pid, "--continuous", "-F", "5000", "--cpu-budget", "0.01"]
        result = sepia.start(options=options)
        wait_until(lambda: intervals(result) and any("rate was set" in note for note in result.summary()["notes"]))
        lowered_at = time.time()
        time.sleep(1)
        result.process.terminate()
        assert result.process.wait(TIMEOUT) == 0
    assert result.stacks("--weight", "samples", "--since", f"@{lowered_at}").total() < 500
