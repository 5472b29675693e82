"""`export trace`, read by Perfetto's trace processor."""

import os
from collections import Counter

import pytest

import perfetto
from made_result import BLOCKED, CPU, EVERY_THREAD, MS, RUNNABLE, SECOND, Made, write_result
from sepia_cli import ROOT

pytestmark = pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="slow: set SEPIA_SLOW_TESTS=1")

OF_THREADS = "slice JOIN thread_track ON track_id = thread_track.id JOIN thread USING (utid) JOIN process USING (upid)"


def read(result, *options):
    """Times are in microseconds. Fails if Perfetto finds any fault, or drops a slice."""
    path = result.write("export", "trace", *options)
    found = perfetto.query(
        path, faults=("name, value", "stats WHERE value > 0 AND severity != 'info'"),
        slices=("process.name, thread.name, slice.name, depth, ts / 1000, dur / 1000", OF_THREADS),
        shared=("slice.name, ts / 1000, dur / 1000", "slice WHERE track_id NOT IN (SELECT id FROM thread_track)"),
        arguments=("slice.name, key, display_value", "slice JOIN args USING (arg_set_id) WHERE category = 'state'"),
        counters=("name, ts / 1000, value", "counter JOIN counter_track ON track_id = counter_track.id"))
    assert found["faults"] == []
    text = path.read_text()
    assert len(found["slices"]) + len(found["shared"]) == sum(text.count(f'"ph":"{phase}"') for phase in "Xbi")
    return found


def test_every_slice_is_where_it_was_made(reading):
    parts = [Made(SECOND, (CPU, RUNNABLE, BLOCKED), rank) for rank in range(2)]
    for part in parts:  # With the same ids, as in two containers.
        part.run(part.thread(10, "app"), "main solve", 0, 100 * MS)
    made = parts[0]
    made.run(0, ["main", 'say<"é">'], 100 * MS, 50 * MS)
    made.block(0, "main nap", 150 * MS, 250 * MS)
    made.span("blocked", 0, 400 * MS, 4 * MS, "5000", "summed-over")
    made.span("task", 0, 0, 100 * MS, "inner")
    made.span("task", 0, 0, 100 * MS, "outer")
    made.span("task", made.thread(11, "quiet"), 5 * MS, 0, "instant")
    made.span("mark", EVERY_THREAD, 70 * MS, 0, "half way")
    made.span("frame", EVERY_THREAD, 10 * MS, 30 * MS, "draw")
    made.span("frame", EVERY_THREAD, 20 * MS, 30 * MS, "draw")
    made.power(0, 500 * MS, 40)
    made.power(500 * MS, 500 * MS, 60)
    found = read(write_result(reading, "traced", *parts), "--weight", "wall")
    first, second = "app (rank 0)", "app (rank 1)"
    assert sorted(found["slices"]) == sorted([
        [first, "app", "main", 0, 0, 400 * MS], [first, "app", "solve", 1, 0, 100 * MS],
        [first, "app", 'say<"é">', 1, 100 * MS, 50 * MS], [first, "app", "nap", 1, 150 * MS, 250 * MS],
        [first, "app state", "running", 0, 0, 100 * MS], [first, "app state", "running", 0, 100 * MS, 50 * MS],
        [first, "app state", "blocked", 0, 150 * MS, 250 * MS], [first, "app state", "blocked", 0, 400 * MS, 4 * MS],
        [first, "app tasks", "outer", 0, 0, 100 * MS], [first, "app tasks", "inner", 1, 0, 100 * MS],
        [first, "quiet tasks", "instant", 0, 5 * MS, 0],
        [second, "app", "main", 0, 0, 100 * MS], [second, "app", "solve", 1, 0, 100 * MS],
        [second, "app state", "running", 0, 0, 100 * MS]])
    assert sorted(found["shared"]) == [["draw", 10 * MS, 30 * MS], ["draw", 20 * MS, 30 * MS], ["half way", 70 * MS, 0]]
    assert found["arguments"] == [["blocked", "args.summed_over_us", "5000"]]
    assert found["counters"] == [["Package power watts", 0, 40], ["Package power watts", 500 * MS, 60]]


def seconds_by_name(slices):
    seconds = Counter()
    for _, _, name, _, _, length in slices:
        seconds[name] += length / 1e6
    return seconds


def test_collected_samples_have_the_reports_shares(shares):
    seconds, due = seconds_by_name(read(shares)["slices"]), shares.seconds_by_function("total")
    for name in ("sixty", "thirty", "ten"):
        assert seconds[name] / seconds["main"] == pytest.approx(due[name] / due["main"], abs=0.02)


def test_collected_waits_have_their_lengths(known_waits):
    seconds = seconds_by_name(read(known_waits, "--weight", "wait")["slices"])
    due = known_waits.seconds_by_function("total", "--weight", "wait")
    assert seconds["want_lock"] == pytest.approx(due["want_lock"], abs=1e-3)
    read(known_waits, "--weight", "wall")


def test_collected_tasks_are_all_there(sepia):
    result = sepia.collect(ROOT / "build/tests/region_workloads/annotated", "tasks")
    found = read(result)
    names = Counter(row[2] for row in found["slices"] if row[1].endswith(" tasks"))
    names.update(row[0] for row in found["shared"])
    assert result.summary()["spans"]
    assert all(names[row["name"]] == row["count"] for row in result.summary()["spans"])
