"""The reports and the folded export of one real profile, whose shares are 60, 30 and 10 by construction."""

import csv
import io
import os
import pty
import sqlite3
import subprocess

import pytest

import chance
from sepia_cli import ROOT, WORKLOADS, Result, Sepia

REPORTS = ["summary", "hotspots", "callstacks", "top-down", "bottom-up"]
SHARES = {"sixty": 60, "thirty": 30, "ten": 10}
RATE = 2000


@pytest.fixture(scope="module")
def profile(tmp_path_factory, can_sample):
    sepia = Sepia(tmp_path_factory.mktemp("reports"))
    return sepia.collect(WORKLOADS / "shares-bfd-pie", 3, options=["-F", RATE])


def by_function(report):
    return {row["function"]: row for row in reversed(report["rows"])}


def on_terminal(profile, **environment):
    reader, writer = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", **environment}
    streams = {"capture_output": False, "stdout": writer}
    profile.sepia.run("report", "hotspots", "--limit", 3, env=environment, **streams)
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    return shown


@pytest.mark.parametrize("kind, key", [("hotspots", "self"), ("top-down", "total"), ("bottom-up", "self")])
def test_each_report_finds_the_shares(profile, kind, key):
    rows = by_function(profile.report(kind, "--inline", "off", "--filter", "stack=main"))
    for function, share in SHARES.items():
        assert rows[function][f"{key}_percent"] == chance.share(share / 100, profile.summary()["samples"]) * 100


def test_the_summary_has_its_promised_figures(profile):
    summary = profile.summary()
    assert summary["samples"] == profile.stacks("--weight", "samples").total()
    assert summary["cpu_seconds"] == profile.about(3)
    assert summary["elapsed_seconds"] >= 0.9 * summary["cpu_seconds"]
    assert profile.whole_coverage().low <= summary["cpu_time_coverage"] <= 1
    assert summary["complete_stacks"] == chance.at_least(0.998, summary["samples"])


def test_folded_counts_are_nominal_periods(profile):
    report = profile.report("hotspots")
    assert profile.stacks().total() == pytest.approx(report["total_seconds"] * RATE, rel=0.01)
    assert report["event"] != "cpu-clock" or profile.stacks().total() == report["samples"]


def test_hotspots_agree_with_the_totals_that_finalizing_stored(profile):
    with sqlite3.connect(f"file:{profile.path}/result.db?mode=ro", uri=True) as database:
        stored = list(database.execute("SELECT self_samples, self_weight, total_weight FROM function_totals"))
    rows = profile.report("hotspots")["rows"]
    found = [(row["samples"], round(row["self_seconds"] * 1e9), round(row["total_seconds"] * 1e9))
             for row in rows]
    assert sorted(found) == sorted(stored)


def test_two_time_ranges_make_up_the_run(profile):
    early, late = (profile.report("hotspots", "--time-filter", part)["samples"] for part in (":0.5", "0.5:"))
    assert late > 0
    assert early + late == profile.summary()["samples"]


@pytest.mark.parametrize("kind", REPORTS)
@pytest.mark.parametrize("keys", ["function", "thread,module", "source-line", "process,cpu,cgroup,rank"])
def test_csv_and_json_hold_the_same_table(profile, kind, keys):
    rows = profile.report(kind, "--group-by", keys)["rows"]
    text = profile.sepia.run("report", kind, "--group-by", keys, "--format", "csv").stdout
    table = list(csv.DictReader(io.StringIO(text)))
    assert list(table[0]) == list(rows[0])
    assert [int(row["samples"]) for row in table] == [row["samples"] for row in rows]


@pytest.mark.parametrize("kind", REPORTS)
def test_text_fits_the_width(profile, kind):
    text = profile.sepia.run("report", kind, env={"COLUMNS": "60"}).stdout
    assert "sixty" in text
    assert max(len(line) for line in text.splitlines()) <= 60


def test_colour_is_for_terminals_without_no_color(profile):
    assert b"\x1b[" in on_terminal(profile)
    assert b"\x1b" not in on_terminal(profile, NO_COLOR="1")
    assert "\x1b" not in profile.sepia.run("report", "hotspots").stdout


@pytest.mark.parametrize("arguments, fix", [
    (["report", "hotspot"], "Did you mean 'hotspots'"),
    (["report"], "summary, hotspots"),
    (["export", "foldde"], "Did you mean 'folded'"),
    (["report", "hotspots", "--group-by", "modul"], "Did you mean 'module'"),
    (["report", "hotspots", "--event", "nonesuch"], "unknown event"),
    (["report", "hotspots", "-o", "/dev/full"], "No space left"),
    (["export", "folded", "-o", "result/result.db"], "it is a result"),
])
def test_a_mistake_gets_one_line_with_the_fix(profile, arguments, fix):
    done = profile.sepia.run(*arguments, status=125)
    assert fix in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_a_filter_that_matches_nothing_says_so_beside_the_data(profile):
    done = profile.sepia.run("export", "folded", "--filter", "module=nonesuch")
    assert done.stdout == ""
    assert "no sample matches 'nonesuch'" in done.stderr


def test_a_closed_pipe_ends_quietly(profile):
    reader, writer = os.pipe()
    os.close(reader)
    done = profile.sepia.run("export", "folded", capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == ""


def test_a_large_results_stored_totals_give_what_its_samples_do(sepia):
    subprocess.run([ROOT / "build/tests/report_bench", "200000", "3000", sepia.directory / "large.db"], check=True)
    large = Result(sepia, "large.db")
    from_samples = large.report("hotspots", "--time-filter", "0:9999")
    assert large.report("hotspots") == from_samples and len(from_samples["rows"]) > 1000
    subprocess.run(["sqlite3", large.path, "UPDATE function_totals SET self_samples = 2 * self_samples"], check=True)
    assert large.report("hotspots")["samples"] == 400_000, "the totals were not used"
