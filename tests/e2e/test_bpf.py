"""The BPF backend: what it sees that perf_event_open cannot, and how it fails."""

import ctypes
import json
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

import chance
import sepia_cli
import test_scope
import test_stacks
import test_threading
from sepia_cli import MAIN, THREAD, TIMEOUT, WORKLOADS, Result, wait_until

DEEP = WORKLOADS / "deep-stacks"
SYS_BPF = 321
COMPLETE = 0.999
CAPABILITIES = "+bpf,+perfmon"


def why_bpf_cannot_run():
    """By the machine alone, so that a Sepia which wrongly refuses fails these tests."""
    if os.geteuid() != 0 or "4294967295" not in Path("/proc/self/uid_map").read_text():
        return "BPF needs root"
    status = Path("/proc/self/status").read_text()
    if int(re.search(r"CapEff:\t(\w+)", status)[1], 16) >> 21 & 1 == 0 or "Seccomp:\t0" not in status:
        return "this root lacks CAP_SYS_ADMIN, or is under a seccomp filter"
    # Debian gives the patch level only in its version.
    described = os.uname().version.partition(" Debian ")[2] or os.uname().release
    version = tuple(map(int, re.findall(r"\d+", described)[:3]))
    if version < (6, 1, 36) or (6, 2) <= version < (6, 3, 10):
        return "this kernel is older than Linux 6.1.36, or has the deadlock of early 6.2 and 6.3"
    lockdown = Path("/sys/kernel/security/lockdown")
    if lockdown.exists() and "[confidentiality]" in lockdown.read_text():
        return "this kernel is locked down"
    one_word_array = struct.pack("4I", 2, 4, 4, 1)
    if (array := ctypes.CDLL(None).syscall(SYS_BPF, 0, one_word_array, len(one_word_array))) < 0:
        return "this kernel, or its security module, lets root make no BPF map"
    os.close(array)
    return None if Path("/sys/kernel/btf/vmlinux").exists() else "this kernel has no BTF"


pytestmark = pytest.mark.skipif(why_bpf_cannot_run() is not None, reason=str(why_bpf_cannot_run()))


@pytest.fixture(autouse=True)
def on_bpf(monkeypatch):
    monkeypatch.setattr(sepia_cli, "BACKEND", "bpf")


def with_capabilities(user, capabilities):
    return user.under(f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}")


def assert_complete(stacks, function, pattern):
    through = stacks.through(function)
    assert through.total() > 100, stacks
    assert through.share(pattern) == chance.at_least(COMPLETE, through.samples), through


@pytest.mark.parametrize("case, callers", [
    ("deep", f"{MAIN};deep(?:;descend){{500}};at_bottom"),
    ("deep-thread", f"{THREAD};deep(?:;descend){{500}};at_bottom"),
    ("sparse", f"{MAIN};sparse"),
], ids=["deep", "deep-thread", "sparse"])
def test_a_stack_of_500_kib_is_complete(sepia, case, callers):
    assert_complete(sepia.collect(DEEP, case, 1, options=["-F", 250]).stacks(), "burn", f"{callers};burn")


def test_the_stack_size_bounds_the_copy(sepia):
    result = sepia.collect(DEEP, "deep", 0.3, options=["--stack-size", 20 << 10])
    assert_complete(result.stacks(), "burn", r"\[truncated\](?:;descend){19,21};at_bottom;burn")
    assert "deeper than the 20 KiB copied" in " ".join(result.process.stderr.split())


def test_a_frame_whose_address_is_in_the_red_zone_is_unwound(sepia):
    stacks = sepia.collect(WORKLOADS.with_name("timer_workloads") / "wary", "red-zone", 0.5).stacks()
    assert_complete(stacks, "in_red_zone", f"{MAIN};red_zone;in_red_zone")


def test_openssl_has_complete_stacks(sepia):
    summary = sepia.under("env", "OPENSSL_ia32cap=:~0x20000000").collect(
        "openssl", "speed", "-seconds", "1", "-bytes", "16384", "sha256").summary()
    assert summary["complete_stacks"] == chance.at_least(COMPLETE, summary["samples"])


def test_a_tiny_ring_loses_whole_samples_and_counts_them_and_no_stack_has_stale_bytes(sepia):
    """The ring has room for a third of the stack, so it fills up in the middle of one whenever all pages change."""
    result = sepia.under("env", "SEPIA_BPF_RING_KIB=16").collect(DEEP, "sides", 1.5, 40, options=["-F", 4000])
    stacks = result.stacks()
    for side in ("left", "right"):
        whole = f"{MAIN};sides;{side}_start(?:;descend){{40}};{side}_end"
        test_stacks.assert_all_under(stacks, f"{side}_end", whole, least=1)
    summary = result.summary()
    assert summary["lost_samples"] > 20 and any("16 KiB each" in note for note in summary["notes"])
    each = summary["sampled_seconds"] / summary["samples"]
    assert (summary["samples"] + summary["lost_samples"]) * each == result.sampled(
        summary["cpu_seconds"], 1, chance.MOST_SKIPPED)


def test_the_kernels_types_are_cached_and_a_damaged_entry_is_made_again(sepia):
    cache = sepia.directory / "cache"
    cache.mkdir(mode=0o700)
    cached = sepia.under("env", f"SEPIA_CACHE={cache}")
    cached.collect("true", result="cold")
    entry, = cache.glob("btf-*")
    good = entry.read_bytes()
    for name, content in (("warm", good), ("damaged", good[:100] + bytes([good[100] ^ 8]) + good[101:])):
        entry.write_bytes(content)
        assert_complete(cached.collect(DEEP, "deep", 0.2, 100, result=name).stacks(), "burn", f"{MAIN};deep")
        assert entry.read_bytes() == good


def test_a_bad_ring_size_is_named(sepia):
    process = sepia.under("env", "SEPIA_BPF_RING_KIB=17").collect("true", status=125).process
    assert "SEPIA_BPF_RING_KIB is '17', and must be a power of two" in process.stderr


def test_each_event_keeps_its_own_samples_in_a_child(sepia):
    result = sepia.collect("sh", "-c", f"'{WORKLOADS}/stacks-bfd' large; true", analysis="events",
                           options=["-e", "cpu-clock:period=1000000", "-e", "task-clock:period=3000000"])
    for event, period in (("cpu-clock", 0.001), ("task-clock", 0.003)):
        samples = result.stacks("--event", event, "--weight", "samples").count(f"{MAIN};large_frame;burn")
        bound = chance.cpu_time(0.3, period, result.stolen)
        assert samples * period == chance.Between(bound.low - 0.1, bound.high)  # As Result.about allows.


@pytest.mark.parametrize("test", [
    test_stacks.test_a_32_bit_program, test_stacks.test_an_exec_from_a_second_thread_is_followed,
    test_stacks.test_a_target_in_its_own_pid_and_mount_namespaces,
    test_stacks.test_frame_pointers_give_a_frameless_leaf_its_caller_and_end_where_they_do,
    test_scope.test_attaching_follows_new_children_and_ends_with_the_process,
    test_scope.test_control_pauses_resumes_marks_and_stops, test_scope.test_system_wide_sees_a_stranger,
    test_scope.test_short_processes_are_covered_and_strangers_left_out,
    test_scope.test_continuous_lowers_its_rate_to_hold_its_budget,
], ids=lambda test: test.__name__.removeprefix("test_"))
def test_as_on_perf(sepia, test):
    test(sepia)


def assert_known_waits(result):
    for callers, function, kind in test_threading.KNOWN_WAITS:
        found = result.stacks("--weight", "wait", "--filter", f"wait={kind}")
        due = result.about_waiting(result.printed_figures()[function])
        assert found.count(f"{callers};{function}") / 1e6 == due, found
    lock = result.report("threading")["locks"][0]
    assert (lock["lock"], lock["waker"]) == ("ledger_lock", f"waits (tid {lock['pid']})")


def test_a_collector_in_a_pid_namespace_follows_a_target_in_a_deeper_one(sepia):
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    script = f"'{WORKLOADS}/stacks-bfd' large; '{WORKLOADS}/waits' known"
    result = sepia.under(*unshare).collect(*unshare, "sh", "-c", script, analysis="threading")
    assert_complete(result.stacks("--weight", "cpu"), "burn", f"{MAIN};large_frame;burn")
    assert_known_waits(result)


def test_two_capabilities_are_enough(ordinary_user):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("at this perf_event_paranoid it takes CAP_SYS_ADMIN too")
    capable = with_capabilities(ordinary_user, CAPABILITIES)
    program = capable.copy_workload(DEEP.name)
    assert_complete(capable.collect(program, "deep", 0.3, 100, result="deep").stacks(), "burn", f"{MAIN};deep")
    assert_known_waits(capable.collect(capable.copy_workload("waits"), "known", analysis="threading"))


def test_auto_takes_it_where_the_driver_is_not_loaded(sepia):
    rows = json.loads(sepia.run("doctor", "--format", "json").stdout)["rows"]
    assert [row["backend"] for row in rows] == ["driver", "bpf", "perf", "timer"]
    assert rows[1]["works"] and "1024 KiB" in rows[1]["reason"]
    sepia.run("collect", "hotspots", "-q", "-r", "result", "--", "true")
    assert Result(sepia, "result").summary()["backend"] == ("driver" if rows[0]["works"] else "bpf")


HIDDEN = ["unshare", "--mount", "sh", "-c"]
OBSTACLES = {
    "it needs CAP_BPF": ["setpriv", "--bounding-set=-bpf,-sys_admin"],
    "the bpf system call is denied by a seccomp filter": [WORKLOADS / "deny-bpf"],
    "the bpf system call is denied": [WORKLOADS / "kill-for-bpf"],
    "this kernel has no BTF": [*HIDDEN, 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"],
    "libbpf.so.1 is not installed":
        [*HIDDEN, 'mount --bind /dev/null "$(cc -print-file-name=libbpf.so.1)" && exec "$@"', "sh"],
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_auto_goes_on_to_perf_and_the_summary_and_the_doctor_say_why(sepia, reason):
    hindered = sepia.under(*OBSTACLES[reason])
    doctor = json.loads(hindered.run("doctor", "--format", "json").stdout)
    assert reason in doctor["rows"][1]["reason"] and doctor["rows"][1]["fix"]
    assert reason in hindered.collect("true", status=125).process.stderr
    if doctor["auto"] == "driver":
        pytest.skip("the driver is loaded")
    hindered.run("collect", "hotspots", "-q", "-r", "result", "--", "true")
    summary = Result(sepia, "result").summary()
    assert summary["backend"] == "perf" and f"bpf: {reason}" in summary["backend_reason"]


def exists(kind, number):
    """Asks the kernel for a descriptor of the program, map or link with that id."""
    probe = "import ctypes, sys; sys.exit(getattr(ctypes.CDLL('libbpf.so.1'), sys.argv[1])(int(sys.argv[2])) < 0)"
    return subprocess.run(["/usr/bin/python3", "-c", probe, f"bpf_{kind}_get_fd_by_id", number]).returncode == 0


def test_nothing_stays_in_the_kernel_after_kill_9_and_the_target_runs_on(sepia):
    command = sepia.command(*sepia.collect_arguments(["sh", "-c", "echo; read go; echo alive"], [], "result",
                                                     "threading"))
    with subprocess.Popen(command, cwd=sepia.directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as collector:
        collector.stdout.readline()
        descriptors = ""
        for path in Path(f"/proc/{collector.pid}/fdinfo").iterdir():
            try:
                descriptors += path.read_text()
            except FileNotFoundError:
                pass  # It was a file that the collector had open for a moment.
        held = set(re.findall(r"^(prog|map|link)_id:\t(\d+)", descriptors, re.MULTILINE))
        assert {kind for kind, _ in held} == {"prog", "map", "link"} and all(exists(*one) for one in held)
        collector.kill()
        assert collector.wait() == -signal.SIGKILL
        wait_until(lambda: not any(exists(*one) for one in held))
        assert collector.communicate(b"\n", timeout=TIMEOUT)[0] == b"alive\n"


def test_known_waits_have_their_stacks_kinds_and_wakers(sepia):
    assert_known_waits(test_threading.collect(sepia, "known"))


def test_a_join_and_a_timer_are_known_for_what_they_are_after_their_process_has_gone(sepia):
    script = """if True:
        import ctypes, os, struct
        libc = ctypes.CDLL(None)
        thread, timer = ctypes.c_ulong(), libc.timerfd_create(1, 0)
        libc.pthread_create(ctypes.byref(thread), None, libc.usleep, ctypes.c_void_p(300_000))
        libc.pthread_join(thread, None)
        libc.timerfd_settime(timer, 0, struct.pack("4q", 0, 0, 0, 300_000_000), None)
        os.read(timer, 8)
        os._exit(0)"""
    result = sepia.collect("/usr/bin/python3", "-c", script, analysis="threading")
    for kind in ("joining a thread", "sleep"):
        waits = result.stacks("--weight", "wait", "--filter", f"wait={kind}")
        assert waits.count("_start") > 0, waits  # The first thread has no other wait of either kind.


def test_short_waits_are_measured_on_their_own_stacks(sepia):
    result = test_threading.collect(sepia, "short")
    wall = result.seconds_by_function("total", "--weight", "wall")
    for function, seconds in zip(("doze_briefly", "doze_longer"), map(float, result.process.stdout.split())):
        assert wall[function] == result.about_waiting(seconds)
    summary = result.summary()
    assert summary["blocked_estimated_seconds"] == 0 and "[short waits]" not in wall
    assert summary["blocked_seen_seconds"] == pytest.approx(summary["blocked_seconds"], rel=0.001)
    dozing = f"{MAIN};doze_briefly|{MAIN};doze_longer"
    by_timer = result.stacks("--weight", "wait", "--filter", "waker=*timer or interrupt*").count(dozing)
    assert by_timer > 0.9 * result.stacks("--weight", "wait").count(dozing)


def test_every_wait_of_a_ping_pong_is_on_its_stack_in_a_small_result(sepia):
    """All of it fits in the ring, so it does not matter how soon the collector gets a CPU."""
    result = test_threading.collect(sepia.under("env", "SEPIA_BPF_RING_KIB=65536"), "pingpong", 15_000)
    summary = result.summary()
    made = int(re.search(r"(\d+) switches made", result.process.stderr)[1])
    # A few come before the exec, and a few after the program has counted.
    assert summary["context_switches"] == pytest.approx(made, abs=100) and made > 25_000
    waits = result.stacks("--weight", "wait", "--filter", "wait=lock or condition")
    assert waits.share(f"{MAIN};ask|{THREAD};answer") > 0.99, waits
    assert summary["blocked_estimated_seconds"] == 0
    assert summary["blocked_seen_seconds"] == pytest.approx(summary["blocked_seconds"], rel=0.01)
    assert (result.path / "result.db").stat().st_size < 1 << 20


def test_a_thread_that_was_blocked_before_attaching_has_its_stack_and_a_stranger_is_left_out(sepia):
    with (test_scope.running(WORKLOADS / "waits", "deadlock") as target,
          test_scope.running(sepia.copy_workload("waits", to="stranger"), "short")):
        tasks = Path(f"/proc/{target.pid}/task")
        wait_until(lambda: [path.read_text().split()[0] for path in tasks.glob("*/syscall")] == ["202"] * 2)
        command = sepia.command(*sepia.collect_arguments([], ["--pid", target.pid, "--duration", 1], "result",
                                                         "threading"))
        subprocess.run(command, cwd=sepia.directory, check=True, capture_output=True, timeout=TIMEOUT)
    report = Result(sepia, "result").report("threading")
    assert {row["lock"] for row in report["still_blocked"]} == {"other_lock", "ledger_lock"}
    assert {row["pid"] for row in report["rows"]} == {target.pid}
