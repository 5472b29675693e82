"""Scripts written for VTune, with only the program's name changed."""

import csv
import io
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import chance
from sepia_cli import BACKEND, WORKLOADS, Result, Sepia, wait_until

SHARES = str(WORKLOADS / "shares-debug-frame")
HOTSPOT_COLUMNS = ["Function", "CPU Time", "Module", "Function (Full)", "Source File", "Start Address"]


@pytest.fixture(scope="module")
def profiled(can_sample):
    """r000hs holds 0.6 s of the 60/30/10 workload, and r001hs half as much."""
    with tempfile.TemporaryDirectory() as directory:
        sepia = Sepia(Path(directory))
        sepia.run("-collect", "hotspots", "--backend", BACKEND, "--", SHARES, "0.6")
        sepia.run("-c", "hotspots", "--backend", BACKEND, "-q", "-r", "r@@@{at}", SHARES, "0.3")
        yield sepia


def time_in_sixty(profiled, run, seconds):
    """Its share of the time that was sampled in all."""
    summary = Result(profiled, run).summary()
    assert summary["sampled_seconds"] == Result(profiled, run).about(seconds)
    return chance.share(0.6, summary["samples"]) * summary["sampled_seconds"]


def table(sepia, *arguments):
    output = sepia.run(*arguments, "-format=csv", "-csv-delimiter", "comma").stdout
    return list(csv.DictReader(io.StringIO(output)))


def test_hotspots_has_vtunes_columns_and_the_workloads_times(profiled):
    rows = table(profiled, "-report", "hotspots", "-result-dir", "r000hs")
    assert list(rows[0]) == HOTSPOT_COLUMNS
    assert [row["Function"] for row in rows[:3]] == ["sixty", "thirty", "ten"]
    assert float(rows[0]["CPU Time"]) == time_in_sixty(profiled, "r000hs", 0.6)
    address = next(line.split()[0] for line in subprocess.check_output(["nm", SHARES], text=True).splitlines()
                   if line.endswith(" sixty"))
    assert (rows[0]["Module"], rows[0]["Source File"]) == ("shares-debug-frame", "shares.c")
    assert int(rows[0]["Start Address"], 16) == int(address, 16)


@pytest.mark.parametrize("spelling", [
    "-R hotspots -r r000hs -format csv -limit 2",
    "--report=hotspots --result-dir=r000hs --format=csv --limit=2",
    "-limit=2 -res-d r000hs -form csv -report hotspots -no-discard-raw-data -inline-mode on",
    "-report hotspots -user-data-dir . -r r000hs -format CSV -csv-delimiter=tab -limit 2 -report-width 0",
])
def test_every_spelling_gives_the_same_tab_separated_table(profiled, spelling):
    process = profiled.run(*spelling.split())
    lines = [line.split("\t") for line in process.stdout.splitlines()]
    assert lines[0] == HOTSPOT_COLUMNS and [line[0] for line in lines[1:]] == ["sixty", "thirty"]
    assert "not supported" not in process.stderr


def test_text_goes_to_the_report_output_with_a_rule_and_seconds(profiled):
    assert profiled.run("-report", "hotspots", "-report-output", "out.txt").stdout == ""
    titles, rule, first = (profiled.directory / "out.txt").read_text().splitlines()[:3]
    assert titles.startswith("Function") and set(rule) == {"-", " "} and first.split()[1].endswith("s")


def test_two_results_give_the_first_minus_the_second(profiled):
    rows = {row["Function"]: row for row in table(profiled, "-R", "hotspots", "-r", "r000hs", "-r", "r001hs")}
    one, two, difference = (float(rows["sixty"][f"{side}:CPU Time"]) for side in ("Result 1", "Result 2", "Difference"))
    assert difference == pytest.approx(one - two, abs=2e-6)
    assert (one, two) == (time_in_sixty(profiled, "r000hs", 0.6), time_in_sixty(profiled, "r001hs", 0.3))


def test_the_summary_of_two_results_is_a_diff_and_html_is_the_page(profiled):
    assert "Slower" in profiled.run("-report", "summary", "-r", "r000hs", "-r", "r001hs").stdout
    assert profiled.run("-report", "summary", "-format", "html", "-r", "r000hs").stdout.startswith("<!DOCTYPE html>")


def test_filters_groups_sorting_and_columns(profiled):
    report = ["-R", "hotspots", "-r", "r000hs"]
    rows = table(profiled, *report, "-filter", "Function != sixty", "-filter", "module=shares-debug-frame", "-limit",
                 "2")
    assert [row["Function"] for row in rows] == ["thirty", "ten"]
    rows = table(profiled, *report, "-filter", "function=sixty", "-filter", "function=ten", "-s", "CPU Time:Self",
                 "-column=time")
    assert [row["Function"] for row in rows] == ["ten", "sixty"] and list(rows[0]) == ["Function", "CPU Time"]
    (thread,) = table(profiled, *report, "-group-by", "process,thread")
    assert list(thread) == ["Process", "Thread", "CPU Time", "PID", "TID"]
    assert thread["Thread"] == f"shares-debug-fr (TID: {thread['TID']})"
    assert table(profiled, *report, "-group-by=thread", "-filter",
                 f"thread={thread['Thread']}")[0]["TID"] == thread["TID"]
    assert table(profiled, *report, "-time-filter", "1000:") == []


def test_the_other_reports_have_vtunes_shapes(profiled):
    tree = table(profiled, "-R", "top-down", "-r", "r000hs", "-call-stack-mode", "all", "-column=CPU Time:Self,Module")
    assert list(tree[0]) == ["Function Stack", "CPU Time:Self", "Module"]
    depths = {row["Function Stack"].strip(): row["Function Stack"].count(" ") for row in tree}
    assert (depths["Total"], depths["_start"]) == (0, 1) and depths["sixty"] > depths["main"]
    stacks = table(profiled, "-R", "callstacks", "-r", "r000hs", "-limit", "1")
    assert (stacks[0]["Function"], stacks[-1]["Function Stack"]) == ("sixty", "_start")
    metrics = {row["Metric Name"]: row["Metric Value"] for row in table(profiled, "-R", "summary", "-r", "r000hs")}
    assert float(metrics["CPU Time"]) == Result(profiled, "r000hs").about(0.6)
    assert profiled.run("-R", "summary").stdout.startswith("Elapsed Time: ")
    assert json.loads(profiled.run("-R", "bottom-up", "-format=json").stdout)["rows"][0]["function"] == "sixty"


def test_a_pattern_reads_the_highest_result(profiled):
    assert "Finalized r001hs" in profiled.run("-finalize", "-r", "r@@@{at}", "-search-dir", "sym:rp=.").stdout


def test_a_pattern_numbers_results_in_any_directory(sepia):
    for _ in range(2):
        sepia.run("-c", "hotspots", "-user-data-dir", "my [runs]", "-r", "app_@@_{at}", "true")
    assert sorted(path.name for path in (sepia.directory / "my [runs]").iterdir()) == ["app_00_hs", "app_01_hs"]


def test_knobs_set_the_rate_and_the_stacks(sepia):
    sepia.run("-collect", "hotspots", "-knob", "sampling-mode=sw", "-k", "sampling-interval=5", "-knob",
              "enable-stack-collection=false", "-knob=enable-characterization-insights=false", "-r", "result",
              SHARES, "0.1")
    result = Result(sepia, "result")
    assert result.summary()["requested_hz"] == 200 and not result.stacks().through("main")


def test_runsa_gives_each_event_its_own_sample_after_value(sepia):
    sepia.run("-collect-with", "runsa", "-knob", "event-config=cpu-clock:sa=2000000,page-faults:sa=3:usr=yes",
              "--backend=perf", "-r", "result", "--", SHARES, "0.2")
    clock, faults = Result(sepia, "result").summary()["events"]
    assert clock["samples"] == Result(sepia, "result").about(0.2) / 0.002
    rows = table(sepia, "-report", "hw-events", "-group-by", "process")
    (count,) = (value for title, value in rows[0].items() if title.startswith("Hardware Event Count:page-faults"))
    assert int(count) == pytest.approx(3 * faults["samples"], abs=6) and faults["samples"] > 0


def test_the_exit_status_is_the_commands_only_on_request(sepia):
    assert "status was 3" in sepia.run("-collect", "hotspots", "-no-summary", "sh", "-c", "exit 3").stderr
    sepia.run("-collect", "hotspots", "-return-app-exitcode", "sh", "-c", "exit 3", status=3)
    sepia.run("-collect", "hotspots", "./no such program", status=127)


def test_the_command_runs_in_the_working_directory_and_the_result_stays_here(sepia):
    (sepia.directory / "there").mkdir()
    shutil.copy("/bin/pwd", sepia.directory)
    assert sepia.run("-collect", "hotspots", "-app-working-dir", "there", "./pwd").stdout.endswith("/there\n")
    assert (sepia.directory / "r000hs/result.db").exists()


def test_a_duration_ends_the_command_too(sepia):
    assert "awake" not in sepia.run("-collect", "hotspots", "-d", "0.2", "perl", "-e", "sleep 60; print 'awake'").stdout


def test_a_named_process_is_attached_to_and_steered(sepia):
    name = f"{sepia.directory.name}-sleeper"
    with subprocess.Popen([shutil.copy("/bin/sleep", sepia.directory / name), "60"]) as target:
        try:
            collector = subprocess.Popen(sepia.command("-collect", "hotspots", "-target-process", name, "-start-paused",
                                                       "-duration", "unlimited", "-r", "live"), cwd=sepia.directory)
            wait_until(lambda: "paused" in sepia.run("-command", "status", "-r", "live", status=None).stdout)
            for command in ("resume", "mark", "detach"):
                sepia.run("-C", command, "-r", "live")
            assert collector.wait(60) == 0 and target.poll() is None
        finally:
            target.kill()


def test_import_takes_a_file_of_perf(sepia):
    (sepia.directory / "counts.csv").write_text("1234,,instructions,1000,100.00,,\n")
    sepia.run("-import", "counts.csv", "-r", "imported@")
    assert Result(sepia, "imported0").report("hw-events")["rows"][0]["count"] == 1234


@pytest.mark.parametrize("arguments, named", [
    ("-collect hotspots -knob analyze-mem-objects=true true", "analyze-mem-objects"),
    ("-collect hotspots -knob sampling-interval=fast true", "sampling-interval"),
    ("-collect hotspots -no-follow-child true", "-no-follow-child"),
    ("-collect hotspots -cpu-mask 1-3 true", "-cpu-mask"),
    ("-collect hotspots -frobnicate true", "-frobnicate"),
    ("-collect hotspots -group-by module true", "-group-by does not go with -collect"),
    ("-collect hotspots -target 1", "-target-pid or -target-process"),
    ("-collect hotspots -r", "-r needs a value"),
    ("-collect fpga-interaction true", "fpga-interaction"),
    ("-collect hotspots -report hotspots", "one action"),
    ("-command cancel", "cancel"),
    ("-report gprof-cc", "gprof-cc"),
    ("-report hotspots -format xml", "xml"),
    ("-report hotspots -group-by frame-domain", "frame-domain"),
    ("-report hotspots -sort-desc Spin", "Spin"),
    ("-r r000hs", "-collect"),
])
def test_what_is_not_supported_is_named_and_nothing_runs(profiled, arguments, named):
    assert named in profiled.run(*arguments.split(), status=125).stderr
    assert len(list(profiled.directory.glob("r0*"))) == 2


def test_a_flag_that_changes_no_figure_is_named_in_a_warning(sepia):
    errors = sepia.run("-collect", "hotspots", "-q", "-no-auto-finalize", "-finalization-mode=full", "true").stderr
    assert "-no-auto-finalize is not supported" in errors and "finalization-mode" not in errors
