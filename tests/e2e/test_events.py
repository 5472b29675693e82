"""`sepia events`, and counting with the software events that every machine has."""

import json
import os
import sqlite3
import statistics
from pathlib import Path

import pytest
from pytest import approx

from perf_stat_files import PERFMON, needs_shared
from sepia_cli import Result, Sepia

has_pmu = any(Path("/sys/bus/event_source/devices").glob("cpu*"))


def listed(directory, *arguments, **options):
    done = Sepia(directory).run("events", "--format", "json", *arguments, **options)
    return {row["event"]: row for row in json.loads(done.stdout)["rows"]}


def test_events_are_searched_by_name_description_and_glob(directory):
    assert "page-faults" in listed(directory)
    assert list(listed(directory, "WAITED FOR i/o")) == ["major-faults"]
    assert list(listed(directory, "*-CLOCK")) == ["cpu-clock", "task-clock"]
    assert "Did you mean page-faults" in Sepia(directory).run("events", "page-fuults").stdout


@needs_shared
def test_intels_lists_add_each_core_types_events(directory):
    arguments = ["mem_*retired.l2_miss", "--cpu-model", "GenuineIntel-6-97"]
    assert listed(directory, *arguments) == {}
    events = listed(directory, *arguments, env=os.environ | {"SEPIA_PERFMON_DIR": str(PERFMON)})
    assert {name: row["core_types"] for name, row in events.items()} == {"MEM_LOAD_RETIRED.L2_MISS": ["core"],
                                                                         "MEM_LOAD_UOPS_RETIRED.L2_MISS": ["atom"]}


def test_an_unknown_event_gets_the_nearest_names(directory):
    message = Sepia(directory).run("collect", "events", "-e", "page-fualts", "--", "true", status=125).stderr
    assert "unknown event" in message and "page-faults" in message


@pytest.mark.skipif(has_pmu, reason="this machine has a PMU")
def test_without_a_pmu_exploration_says_why_and_what_to_use(directory):
    done = Sepia(directory).run("collect", "uarch-exploration", "--", "true", status=125)
    assert all(words in done.stderr for words in ("no PMU", "virtual machine", "collect hotspots"))
    assert "%" not in done.stdout + done.stderr and list(directory.iterdir()) == []


@pytest.mark.skipif(has_pmu, reason="this machine has a PMU")
def test_without_a_pmu_branches_refuses_before_the_command_runs_and_says_what_to_use(directory):
    done = Sepia(directory).run("collect", "branches", "--", "touch", "ran", status=125)
    assert all(words in done.stderr for words in ("no PMU", "collect hotspots", "export bolt"))
    assert list(directory.iterdir()) == []


def test_a_hotspots_run_loads_no_event_list_and_no_libpfm(sepia):
    """Opening a FIFO would wait for ever."""
    os.mkfifo(sepia.directory / "mapfile.csv")
    environment = os.environ | {"SEPIA_PERFMON_DIR": str(sepia.directory)}
    maps = sepia.collect("sh", "-c", "cat /proc/$PPID/maps", env=environment).process.stdout
    assert "/sepia" in maps and "libpfm" not in maps


def test_repeated_counts_have_their_mean_and_spread(sepia):
    # Each run touches more memory than the one before.
    command = "echo >>runs; dd if=/dev/zero of=/dev/null count=1 bs=$(($(wc -l <runs) * 4000))k status=none"
    done = sepia.run("collect", "events", "--backend", "perf", "-e", "page-faults", "--count", "--repeat", "3", "-r",
                     "result", "--", "sh", "-c", command)
    assert "Spread" in done.stderr and "mean of 3 runs" in done.stderr
    with sqlite3.connect(sepia.directory / "result/result.db") as database:
        counts = [value for value, in database.execute("SELECT value FROM event_counts")]
    row, = Result(sepia, "result").report("hw-events")["rows"]
    assert len(counts) == 3 and row["count"] == approx(statistics.mean(counts), abs=0.5)
    assert (row["minimum"], row["maximum"], row["counted_percent"]) == (min(counts), max(counts), 100)
    assert row["spread_percent"] == approx(100 * statistics.stdev(counts) / statistics.mean(counts))
