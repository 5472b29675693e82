"""Kills, exhausted descriptors, and very many threads and processes."""

import os
import random
import shutil
import signal
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import chance
from sepia_cli import THREAD, WORKLOADS

KILLS = 200
KILLS_AT_A_TIME = 50


def test_every_result_of_a_killed_collector_opens(sepia):
    def start(name):
        return sepia.start(WORKLOADS / "lines-dwarf5", 0.04, options=["-F", 5000, "-q"], result=name)

    def run_whole(name):
        began = time.monotonic()
        start(name).process.communicate()
        return time.monotonic() - began

    def kill_at(number, seconds):
        result = start(f"killed{number}")
        time.sleep(seconds)
        os.killpg(result.process.pid, signal.SIGKILL)
        result.process.communicate()
        if not (result.path / "result.db").exists():
            return "not begun"
        state = result.summary()["state"]
        with closing(sqlite3.connect(result.path / "result.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if number % 10 == 0:
            sepia.run("finalize", "-q", "-r", result.path)
        shutil.rmtree(result.path)
        return state

    states, moments = Counter(), random.Random(1)
    with ThreadPoolExecutor(2) as pool:
        # Where a kill falls is chance, so they go on until enough have fallen in each phase.
        while (done := states.total()) < KILLS or min(states["collecting"], states["collected"]) < 10:
            assert done < 10 * KILLS, f"too few kills fell while collecting or finalizing: {states}"
            length = max(pool.map(run_whole, [f"whole{done}", f"whole{done + 1}"]))
            numbers = range(done, done + KILLS_AT_A_TIME)
            states.update(pool.map(kill_at, numbers, [1.1 * length * moments.random() for _ in numbers]))


@pytest.mark.parametrize("limit", range(6, 48, 3))
def test_too_few_descriptors_give_a_result_or_a_fix(sepia, limit):
    result = sepia.under("prlimit", f"--nofile={limit}").collect(WORKLOADS / "lines-dwarf5", 0.1, status=None)
    said = result.process.stderr
    assert result.process.returncode in (0, 125), said
    if result.process.returncode == 125 or "two_loops" not in result.folded():
        assert "ulimit -n" in said


def test_two_thousand_threads_are_all_told_apart(sepia):
    result = sepia.collect(WORKLOADS / "many", "threads", 2000)
    assert result.query("SELECT count(*) FROM by_thread")[0][0] >= 1900
    # A thread's own clock starts anew, and its 2 ms are just about two periods: it may well miss the second sample.
    assert result.stacks().count(f"{THREAD};work_and_wait") == result.about_ms(4000, stretches=2000).widened(300)
    assert result.summary()["lost_samples"] == 0


def test_two_thousand_threads_lives_add_up(sepia):
    rows = sepia.collect(WORKLOADS / "many", "threads", 2000, analysis="threading").report("threading")["rows"]
    assert len(rows) == 2001 and sum(row["running_seconds"] >= 0.0015 for row in rows) > 1950


def test_a_fork_storm_loses_no_names(sepia):
    storm = "for lane in 1 2 3 4; do (for n in $(seq 1000); do /bin/true; done) & done; wait; echo survived"
    result = sepia.collect("bash", "-c", storm)
    summary = result.summary()
    assert result.process.stdout == "survived\n" and summary["lost_records"] == 0
    modules = {row["module"]: row["self_percent"] for row in result.report("hotspots", "--group-by", "module")["rows"]}
    assert modules.get("[unknown]", 0) / 100 == chance.at_most(0.002, summary["samples"])
    assert summary["cpu_time_coverage"] > 0.8 or any("cover only" in warning for warning in summary["warnings"])
