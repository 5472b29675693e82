"""Tracepoints, probes and software events, against workloads that make a known number of each."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sepia_cli import MAIN, THREAD, Result, Sepia, wait_until

LSEEK = "syscalls:sys_enter_lseek"
TRACEFS = "/sys/kernel/tracing"


def with_tracefs(command):
    """Its output, with tracefs mounted in a namespace of its own."""
    script = f"test -e {TRACEFS}/events || mount -t tracefs tracefs {TRACEFS} && cd {TRACEFS} && {command}"
    return subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)


needs_tracepoints = pytest.mark.skipif(os.geteuid() != 0 or with_tracefs("test -d events/syscalls").returncode != 0,
                                       reason="needs root, and a kernel with tracepoints for system calls")
needs_uprobes = pytest.mark.skipif(os.geteuid() != 0 or not Path("/sys/bus/event_source/devices/uprobe").exists(),
                                   reason="needs root, and a kernel with uprobes")


@pytest.fixture
def program(directory):
    """A copy, so that no other test's run hits its probes."""
    Sepia(directory).copy_workload("libprobed.so")
    return Sepia(directory).copy_workload("known-calls")


def collect(sepia, events, *command, options=(), **run_options):
    process = sepia.run("collect", "events", "-e", events, "-r", "result", *options, "--", *command, **run_options)
    return Result(sepia, "result", process)


def counts_by(result, key, *options):
    return {row[key]: row["self_count"] for row in result.report("hotspots", "--group-by", key, *options)["rows"]}


def totals(result):
    return {row["event"]: row["count"] for row in result.report("hw-events")["rows"]}


@needs_tracepoints
def test_system_calls_are_exact_by_stack_and_by_field(sepia, program):
    result = collect(sepia, LSEEK, program, "seek", "100")
    stacks = result.stacks()
    assert (stacks.count(f"{MAIN};seek_often"), stacks.count(f"{MAIN};seek_seldom"), stacks.total()) == (300, 100, 400)
    assert counts_by(result, "whence") == {"1": 300, "0": 100}
    assert counts_by(result, "offset", "--filter", "fd=77") == {str(offset): 1 for offset in range(300)}
    assert f"400 of {LSEEK} (exact)" in result.process.stderr and "Too few" not in result.process.stderr
    assert f"driver: only the kernel can count {LSEEK}" in result.summary()["backend_reason"]


@needs_tracepoints
@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_an_imported_tracepoint_has_its_fields(sepia, program):
    recording = sepia.directory / "recorded"
    done = with_tracefs(f"perf record -q -N --no-bpf-event -e {LSEEK} -o {recording} -- {program} seek 100")
    assert done.returncode == 0, done.stderr
    result = Result(sepia, "result", sepia.run("import", recording, "-r", "result"))
    assert counts_by(result, "whence") == {"1": 300, "0": 100}
    assert counts_by(result, "offset", "--filter", "fd=77") == {str(offset): 1 for offset in range(300)}


@needs_tracepoints
@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_a_format_that_crashes_libtraceevent_costs_an_import_only_its_fields(sepia):
    recording = sepia.directory / "recorded"
    done = with_tracefs(f"perf record -q -N --no-bpf-event -e sched:sched_switch -o {recording} -- sleep 0.01")
    assert done.returncode == 0, done.stderr
    intact = recording.read_bytes()
    recording.write_bytes(intact.replace(b"__print_flags(REC->prev_state", b"__print_flags(REC->prev_st&te"))
    assert recording.read_bytes() != intact
    assert Result(sepia, "result", sepia.run("import", recording, "-r", "result")).summary()["samples"] >= 1


@needs_tracepoints
def test_a_burst_is_exact_and_its_labels_are_bounded(sepia, program):
    result = collect(sepia, LSEEK, program, "seek", "75000")
    summary = result.summary()
    assert summary["events"] == [{"event": LSEEK, "samples": 300_000, "counted": 300_000, "lost": 0}]
    assert summary["lost_samples"] == 0
    assert counts_by(result, "whence") == {"1": 225_000, "0": 75_000}
    assert len(counts_by(result, "offset")) < 20_000 and "'offset' of " + LSEEK in result.process.stderr


@needs_tracepoints
def test_hits_outlive_their_stacks_and_a_loss_is_stated(sepia, program):
    """The collector is stopped for the whole burst, so that its rings overflow for certain."""
    script = f"kill -STOP $PPID; taskset -c {min(os.sched_getaffinity(0))} {program} seek $0; kill -CONT $PPID"
    result = collect(sepia, LSEEK, "sh", "-c", script, "2500")
    summary = result.summary()
    assert counts_by(result, "whence", "--filter", "process=known-calls") == {"1": 7500, "0": 2500}
    assert summary["events"][0]["lost"] == summary["lost_samples"] == 0 and summary["shortened_stacks"] > 9000
    assert result.stacks().count(r"\[truncated\];\w*lseek\w*") == summary["shortened_stacks"]

    shutil.rmtree(result.path)
    result = collect(sepia, LSEEK, "sh", "-c", script, "50000")
    event, = result.summary()["events"]
    assert event["lost"] > 0 and event["samples"] + event["lost"] == event["counted"] == 200_000
    assert f"lack {event['lost']:,} of the 200,000" in result.process.stderr


@needs_tracepoints
def test_a_glob_is_counted(sepia, program):
    result = collect(sepia, f"syscalls:sys_*_lseek,{LSEEK}", program, "seek", "1000", options=["--count"])
    assert totals(result) == {LSEEK: 4000, "syscalls:sys_exit_lseek": 4000}


@needs_tracepoints
def test_switches_have_the_users_stack_and_named_states(sepia, program):
    result = collect(sepia, "sched:sched_switch", program, "nap", "20")
    assert result.stacks("--filter", "prev_state=S").count(f"{MAIN};nap") == 20
    assert set(counts_by(result, "prev_comm")) == {"known-calls"}


@needs_tracepoints
def test_no_kernel_address_is_stored(sepia):
    result = collect(sepia, "kmem:kmalloc", "ls", "/")
    assert set(counts_by(result, "call_site")) == {"[kernel]"} and len(counts_by(result, "bytes_req")) > 1
    assert not [value for value, in result.query("SELECT value FROM labels") if re.search(r"ffff\w{12}|\d{14}", value)]


@needs_tracepoints
@pytest.mark.parametrize("typed", ["sched:sched_swich", "shed:sched_switch", "sched_switch", "irq:sched_switch"])
def test_an_unknown_tracepoint_gets_the_nearest_names(sepia, typed):
    assert "Did you mean sched:sched_switch" in collect(sepia, typed, "true", status=125).process.stderr
    assert not (sepia.directory / "result").exists()


@needs_tracepoints
def test_tracepoints_are_listed_with_their_fields(sepia):
    rows = json.loads(sepia.run("events", "*:sys_enter_lseek", "--format", "json").stdout)["rows"]
    assert [(row["event"], row["description"]) for row in rows] == [(LSEEK, "Fields: fd, offset, whence")]


@needs_tracepoints
def test_an_ordinary_user_is_told_the_permission_that_is_needed(ordinary_user, program):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs perf_event_paranoid=2")
    copy = ordinary_user.directory / "tracefs"
    copy.mkdir()

    def seeing_the_copy():
        script = f'mount --bind {copy} {TRACEFS} && exec "$@"'
        return Sepia(copy.parent, ordinary_user.programs,
                     ["unshare", "-m", "sh", "-c", script, "sh", *ordinary_user.prefix])

    assert "sudo mount" in collect(seeing_the_copy(), LSEEK, "true", status=125).process.stderr
    files = " ".join(f"events/{name}/{file}" for name in ("syscalls/sys_enter_lseek", "sched/sched_switch")
                     for file in ("id", "format"))
    assert with_tracefs(f"cp --parents available_events {files} {copy} && chmod -R a+rX {copy}").returncode == 0
    message = collect(seeing_the_copy(), "sched:sched_switch", "true", status=125).process.stderr
    assert "CAP_PERFMON" in message and "kernel.perf_event_paranoid=-1" in message
    assert counts_by(collect(seeing_the_copy(), LSEEK, program, "seek", "5"), "whence") == {"1": 15, "0": 5}


def test_page_faults_have_their_page(ordinary_user, program):
    result = collect(ordinary_user, "page-faults:u", program, "touch", "200")
    start = int(result.process.stdout, 16)
    assert counts_by(result, "page", "--filter", "function=touch_pages") == {hex(start + 4096 * page): 1
                                                                             for page in range(200)}


@needs_uprobes
@pytest.mark.parametrize("stacks", ["full", "fp"])
def test_a_probe_has_its_caller_in_threads_and_children_and_no_strangers_calls(sepia, program, stacks):
    with subprocess.Popen([program, "forever", "1"]) as stranger:
        try:
            result = collect(sepia, "uprobe:shapes::area", program, "call", "100", options=["--stacks", stacks])
        finally:
            stranger.kill()
    found = result.stacks()
    assert found.count(f"{MAIN};call_functions;squares;shapes::area") == 200, found
    assert found.count(f"{THREAD};rectangles;shapes::area") == 200 and found.total() == 400, found
    assert result.summary()["events"][0]["counted"] == 400


@needs_uprobes
def test_probes_are_counted_by_overload_and_in_libraries(sepia, program):
    expected = {"uprobe:area(int)": 60, "uprobe:shapes::area(int, int)": 60, "uprobe:in_library": 60,
                "uprobe:libprobed:in_library": 60, f"uprobe:{program}:squares": 2}
    assert totals(collect(sepia, ",".join(expected), program, "call", "30", options=["--count"])) == expected


@needs_uprobes
def test_a_probe_in_a_running_process(sepia, program):
    with subprocess.Popen([program, "later", "50"], stdin=subprocess.PIPE) as target:
        wait_until(lambda: "libprobed" in Path(f"/proc/{target.pid}/maps").read_text())
        command = sepia.command("collect", "events", "-e", "uprobe:area", "--pid", target.pid, "-r", "result")
        with subprocess.Popen(command, cwd=sepia.directory, stderr=subprocess.PIPE, text=True) as collector:
            assert "collecting into" in collector.stderr.readline()
            sepia.run("control", "status", "-r", "result")
            target.communicate(b"\n")
            assert "200 of uprobe:area (exact)" in collector.stderr.read()


@needs_uprobes
@pytest.mark.parametrize("typed, words", [("uprobe:shapes::aera", "Did you mean shapes::area"),
                                          ("uprobe:libnone:f", "Give its path"), ("uprobe:", "names no function"),
                                          ("uprobe:libc:strlen", "several versions")])
def test_a_probe_that_cannot_be_placed_says_why(sepia, program, typed, words):
    assert words in collect(sepia, typed, program, "call", "1", status=125).process.stderr


@needs_uprobes
def test_a_probe_needs_root(ordinary_user, program):
    assert "CAP_SYS_ADMIN" in collect(ordinary_user, "uprobe:area", program, "call", "1", status=125).process.stderr


@needs_uprobes
@needs_tracepoints
def test_a_killed_collector_leaves_nothing_behind(sepia, program):
    def state():
        return with_tracefs("cat uprobe_events set_event; ls instances").stdout, Path("/proc/mounts").read_text()

    before = state()
    script = f"{program} call 1; kill -KILL $PPID"
    collect(sepia, f"{LSEEK},uprobe:{program}:area", "sh", "-c", script, status=-9)
    assert state() == before


def test_switches_that_a_user_may_not_see_are_no_zero(ordinary_user):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("any user may see the kernel here")
    assert "perf_event_paranoid=1" in collect(ordinary_user, "context-switches", "true", status=125).process.stderr
