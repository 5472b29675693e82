"""The timer backend, with each of its mechanisms, as an ordinary user who is denied perf_event_open."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import chance
import sepia_cli
import test_stacks
from sepia_cli import BIN, MAIN, ROOT, THREAD, TIMEOUT, Result, Sepia, wait_until
from test_stacks import WHOLE, assert_all_under

TIMER_WORKLOADS = ROOT / "build" / "tests" / "timer_workloads"
WARY = TIMER_WORKLOADS / "wary"
WORK = r"(?:[^;]+;)?work;burn"
CLOCK_MONOTONIC_COARSE = 6  # Its resolution is the scheduler's tick.
IN_STEP = "seem to work in step"
NOTES = {"agent": "sampled with its preloaded agent", "ptrace": "sampled through ptrace"}


def ptrace_scope():
    setting = Path("/proc/sys/kernel/yama/ptrace_scope")
    return int(setting.read_text()) if setting.exists() else 0


@pytest.fixture(autouse=True)
def timer_backend(monkeypatch):
    monkeypatch.setattr(sepia_cli, "BACKEND", "timer")
    monkeypatch.delenv("SEPIA_TIMER", raising=False)
    if ptrace_scope() > 1:
        pytest.skip("kernel.yama.ptrace_scope forbids ptrace")


@pytest.fixture
def timer(directory):
    return Sepia(directory)


@pytest.fixture(params=NOTES)
def each(request, timer):
    """Limited to one mechanism."""
    return timer.under("env", f"SEPIA_TIMER={request.param}")


@pytest.fixture
def locked_down(timer, monkeypatch):
    """Left to choose the backend."""
    monkeypatch.setattr(sepia_cli, "BACKEND", "auto")
    return timer.as_ordinary_user().under(timer.copy_workload("deny-perf"))


@pytest.fixture
def without_ptrace(locked_down):
    return locked_down.under(shutil.copy(TIMER_WORKLOADS / "deny-ptrace", locked_down.directory))


@pytest.fixture
def started():
    """Takes processes that lead a group each, and ends those groups after the test."""
    processes = []
    yield lambda process: processes.append(process) or process
    for process in processes:
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        process.wait()


def said(result):
    return " ".join(result.process.stderr.split())


def status(pid, field):
    """The values that the threads of a process have."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return {re.search(rf"^{field}:\t(\w+)", text, re.MULTILINE)[1] for text in texts}


def least_cpu_seconds(pid):
    """Of the threads of a process."""
    return min(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def early_share(result, weight):
    """Of what `early` and `late` have together, and that sum."""
    stacks = result.stacks("--weight", weight)
    early, late = (stacks.through(function).total() for function in ("early", "late"))
    return early / (early + late), early + late


def child_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def start_server(started):
    server = started(subprocess.Popen([WARY, "serves"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      text=True, start_new_session=True))
    assert server.stdout.readline() == "ready\n"
    return server


def assert_finishes(server):
    server.stdin.close()
    assert server.stdout.readline() == "done\n"


@pytest.mark.parametrize("user, linking, mechanism", [
    ("locked_down", "static", "ptrace"), ("without_ptrace", "pie", "agent")])
def test_shares_are_right_on_a_locked_down_machine(request, user, linking, mechanism):
    sepia = request.getfixturevalue(user)
    result = sepia.collect(sepia.copy_workload(f"shares-bfd-{linking}"), test_stacks.TIMER_LENGTH)
    test_stacks.assert_shares(result.stacks())
    summary = result.summary()
    assert summary["backend"] == "timer" and NOTES[mechanism] in said(result)
    assert summary["cpu_time_coverage"] == result.whole_coverage()


def test_a_thread_and_a_forked_child_on_a_locked_down_machine(locked_down):
    program = locked_down.copy_workload("lifetimes")
    result = locked_down.collect("sh", "-c", f"{program} fork; {program} threads 2 0.3")
    assert NOTES["ptrace"] in said(result)
    stacks = result.stacks()
    for function, callers, milliseconds in (("child_work", MAIN, 300), ("thread_work", THREAD, 600)):
        assert_all_under(stacks, function, f"{callers};{function}")
        assert stacks.through(function).total() == result.about_ms(milliseconds, stretches=2)


@pytest.mark.parametrize("test", [
    test_stacks.test_a_thread_outlives_the_first_one,
    test_stacks.test_an_exec_from_a_second_thread_is_followed,
    test_stacks.test_two_plugins_at_one_address_stay_apart,
    test_stacks.test_a_binary_deleted_during_the_run_keeps_its_names,
    test_stacks.test_jit_code_is_named_by_its_perf_map_and_unwound_by_its_frame_pointer,
    test_stacks.test_frame_pointers_never_skip_a_caller_that_has_none,
    test_stacks.test_a_target_in_its_own_pid_and_mount_namespaces,
], ids=lambda test: test.__name__)
def test_stacks_are_as_on_any_backend(each, test):
    if "namespaces" in test.__name__ and "SEPIA_TIMER=agent" in each.prefix and ROOT.is_relative_to("/tmp"):
        pytest.skip("that test covers /tmp, and with it this checkout's agent")
    test(each)


def test_a_frame_whose_address_is_in_the_red_zone_is_unwound(each):
    stacks = each.collect(WARY, "red-zone", 0.5).stacks()
    inside = stacks.through("in_red_zone")
    assert inside.share(f"{MAIN};red_zone;in_red_zone") == chance.at_least(WHOLE, inside.samples), stacks


def test_openssl_has_complete_stacks(timer):
    result = timer.under("env", "OPENSSL_ia32cap=:~0x20000000").collect(
        "openssl", "speed", "-seconds", "1", "-bytes", "16384", "sha256")
    summary = result.summary()
    assert summary["complete_stacks"] == chance.at_least(0.99, summary["samples"])


@pytest.mark.parametrize("case", ["sigprof", "blocked", "closes", "cancels", "coroutine"])
def test_a_wary_program_is_sampled_and_notices_nothing(each, case):
    stacks = each.collect(WARY, case, 0.3).stacks()
    assert stacks.through("work").total() == stacks.result.about_ms(300), stacks


@pytest.mark.parametrize("case", ["waits", "storm", "execs"])
def test_no_call_is_interrupted_no_signal_lost_and_no_exec_held_up(each, case):
    assert each.collect(WARY, case, 0.4).summary()["samples"] > 0


@pytest.mark.parametrize("device, count", [("zero", 2000), ("urandom", 50)])
def test_reads_of_an_endless_device_stay_whole(each, device, count):
    result = each.collect("sh", "-c", f"LC_ALL=C dd if=/dev/{device} of=/dev/null bs=1M count={count}")
    assert f"{count}+0 records in" in said(result)


def test_time_is_not_charged_to_where_a_thread_sleeps(each):
    stacks = each.collect(WARY, "naps", 0.4).stacks()
    # Falling asleep and waking do take a little CPU time.
    assert stacks.total() > 100 and stacks.share(f"{MAIN};naps;usleep") == chance.at_most(0.04, stacks.samples), stacks


def test_short_children_have_their_mappings(each):
    stacks = each.collect(WARY, "short-children", 0.6).stacks()
    due = stacks.result.about_ms(600, stretches=30)
    # ptrace finds a child late, and misses its end: about a sample of each of the 30.
    missed = 30 * 4 if "SEPIA_TIMER=ptrace" in each.prefix else 0
    assert stacks.count(f"{MAIN};only_work;work;burn") == chance.Between(due.low - missed, due.high), stacks


@pytest.mark.parametrize("command", ["./wary-static work", "env -i ./wary work", "./wary raw-blocked"])
@pytest.mark.parametrize("user", ["locked_down", "without_ptrace"])
def test_a_child_out_of_the_agents_reach_is_traced_or_reported(request, user, command):
    sepia = request.getfixturevalue(user)
    for name in ("wary", "wary-static"):
        shutil.copy(TIMER_WORKLOADS / name, sepia.directory)
    result = sepia.collect("sh", "-c", f"{command}; true")
    if user == "locked_down":
        assert result.stacks().count(f"{MAIN};{WORK}") == result.about_ms(400), result.stacks()
    else:
        assert re.search(r"At least 0\.[1-4]\d s of CPU time was not sampled, in wary", said(result))


def test_a_static_program_without_ptrace_is_refused(without_ptrace):
    process = without_ptrace.collect(without_ptrace.copy_workload("shares-bfd-static"), status=125).process
    assert "statically linked" in process.stderr and "ptrace is denied by a seccomp filter" in process.stderr
    assert "SYS_PTRACE" in process.stderr and not (without_ptrace.directory / "result").exists()


@pytest.mark.parametrize("arguments, words", [
    ("events -e page-faults -- true", "only CPU time"),
    ("events -e cpu-clock --count -- true", "only takes samples"),
    ("hotspots --system-wide --duration 1", "not the whole system"),
])
def test_what_it_cannot_measure_is_refused(timer, arguments, words):
    analysis, *rest = arguments.split()
    assert words in timer.run("collect", analysis, "--backend", "timer", *rest, status=125).stderr


def test_an_unknown_mechanism_is_refused(timer):
    assert "agent, ptrace or auto" in said(timer.under("env", "SEPIA_TIMER=x").collect("true", status=125))


@pytest.mark.parametrize("script, code", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_exit_status_is_the_targets(each, script, code):
    each.collect("sh", "-c", f"ulimit -c 0; '{WARY}' work 0.05; {script}", status=code)


def test_the_agent_is_found_under_a_prefix_with_a_space_and_keeps_other_preloads(directory):
    for name in ("bin", "lib"):
        shutil.copytree(BIN.parent / name, directory / "a prefix" / name, symlinks=True)
    environment = ["env", "SEPIA_TIMER=agent", "LD_PRELOAD=libutil.so.1"]
    moved = Sepia(directory, directory / "a prefix" / "bin", environment)
    result = moved.collect("sh", "-c", f"grep -q libutil /proc/self/maps && '{WARY}' work 0.2")
    assert result.stacks().count(f"{MAIN};{WORK}") == result.about_ms(200)


def test_paused_time_is_in_no_sample(each):
    result = each.collect("sh", "-c", f"'{WARY}' work 0.3; '{BIN}/sepia' control resume -r result;"
                          f"'{WARY}' red-zone 0.2", options=["--start-paused"])
    stacks = result.stacks()
    assert not stacks.through("work") and stacks.through("red_zone").total() == result.about_ms(200)


def test_job_control_stops_and_continues_the_target(each, started):
    result = each.start(WARY, "serves", stdin=subprocess.PIPE)
    assert started(result.process).stdout.readline() == "ready\n"
    target = child_of(result.process)
    for _ in range(10):
        os.kill(target, signal.SIGSTOP)
        wait_until(lambda: status(target, "State") == {"T"})
        time.sleep(0.02)
        assert status(target, "State") <= {"T", "t"}
        os.kill(target, signal.SIGCONT)
        used = least_cpu_seconds(target)
        wait_until(lambda: least_cpu_seconds(target) > used + 0.01)
    assert_finishes(result.process)
    assert result.process.wait(TIMEOUT) == 0


def test_killing_the_collector_leaves_its_child_running(each, started):
    moments = random.Random(1)
    for attempt in range(8):
        collector = started(each.start(WARY, "serves", result=f"r{attempt}", stdin=subprocess.PIPE).process)
        assert collector.stdout.readline() == "ready\n"
        time.sleep(moments.uniform(0, 0.08))
        collector.kill()
        collector.wait()
        time.sleep(0.02)
        assert_finishes(collector)


def attach(sepia, pid, *options, result="result"):
    if ptrace_scope() > 0 and os.geteuid() != 0:
        pytest.skip("kernel.yama.ptrace_scope forbids attaching")
    return sepia.command("collect", "hotspots", "--backend", "timer", "-r", result, "--pid", pid, *options)


def test_attaching_samples_each_thread_and_leaves_the_process_as_it_was(timer, started):
    server = start_server(started)
    wait_until(lambda: least_cpu_seconds(server.pid) > 0.4)  # Time from before must not be in the result.
    fields = ("TracerPid", "SigBlk", "SigCgt", "SigIgn", "SigPnd")
    before = [status(server.pid, field) for field in fields]
    subprocess.run(attach(timer, server.pid, "--duration", "1"), cwd=timer.directory, check=True)
    assert [status(server.pid, field) for field in fields] == before
    assert_finishes(server)
    result = Result(timer, "result")
    for pattern in (f"{MAIN};serves", f"{THREAD};work;burn"):
        assert result.stacks().share(pattern) > 0.2, result.stacks()  # The scheduler gives each a third at least.
    assert result.summary()["cpu_time_coverage"] == result.whole_coverage(threads=2)


def test_killing_an_attached_collector_never_stops_the_target(timer, started):
    server = start_server(started)
    moments = random.Random(2)
    for attempt in range(12):
        collector = started(subprocess.Popen(attach(timer, server.pid, result=f"r{attempt}"),
                                             cwd=timer.directory, stderr=subprocess.PIPE,
                                             start_new_session=True))
        assert b"collecting" in collector.stderr.readline()
        # Every other time, as near as can be to a moment when it holds a thread.
        deadline = time.monotonic() + moments.uniform(0, 0.1)
        while time.monotonic() < deadline and (attempt % 2 == 0 or status(server.pid, "TracerPid") == {"0"}):
            pass
        collector.kill()
        collector.wait()
        wait_until(lambda: status(server.pid, "TracerPid") == {"0"})
        wait_until(lambda: status(server.pid, "State") == {"R"})
    assert_finishes(server)


def test_python_is_unharmed(each):
    program = ("import subprocess, threading, time\n"
               "def spin():\n"
               "    while time.process_time() < 0.4: sum(range(10000))\n"
               "thread = threading.Thread(target=spin)\n"
               "thread.start()\n"
               "print(subprocess.check_output(['echo', 'child']))\n"
               "thread.join()")
    result = each.collect("/usr/bin/python3", "-c", program)
    assert result.process.stdout == "b'child\\n'\n"
    summary = result.summary()
    assert summary["complete_stacks"] == chance.at_least(0.99, summary["samples"])


@pytest.mark.parametrize("flags",
                         [["-fsanitize=address"], ["-fsanitize=address", "-static-libasan"], ["-fsanitize=leak"]],
                         ids=["address", "static", "leak"])
def test_a_leak_checker_keeps_ptrace_to_itself(timer, flags):
    subprocess.run(["cc", "-O2", *flags, "-o", timer.directory / "app", ROOT / "tests" / "workloads" / "shares.c"],
                   check=True)
    launched = timer.collect("./app", 0.2)
    assert launched.stacks().through("sixty") and "preloaded agent" in said(launched)
    behind_a_shell = timer.collect("sh", "-c", "./app 0.2 && echo passed", result="behind")
    assert behind_a_shell.process.stdout.endswith("passed\n") and "not sampled, in app" in said(behind_a_shell)
    assert not behind_a_shell.stacks().through("sixty")


GO = """package main
import ("fmt"; _ "os/user"; "time")
//go:noinline
func spin(done chan int) {
    rounds := 0
    for start := time.Now(); rounds < 300 || time.Since(start) < time.Second/4; rounds++ {
        for _, value := range make([]int, 300000+rounds) { rounds += value }
    }
    done <- 1
}
func main() {
    done := make(chan int)
    for count := 0; count < 3; count++ { go spin(done) }
    fmt.Println(<-done + <-done + <-done)
}
"""
RUST = """
#[inline(never)]
fn spin() -> u64 { (0..100_000_000u64).fold(0, |_, n| unsafe { std::ptr::read_volatile(&n) }) / 99_999_999 }
fn main() {
    let threads: Vec<_> = (0..3).map(|_| std::thread::spawn(spin)).collect();
    println!("{}", threads.into_iter().map(|thread| thread.join().unwrap()).sum::<u64>());
}
"""


@pytest.mark.parametrize("name, source, compiler", [("app.go", GO, "go build"), ("app.rs", RUST, "rustc -O")],
                         ids=["go", "rust"])
def test_a_runtime_with_its_own_signal_stacks_is_unharmed(timer, name, source, compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"there is no {compiler.split()[0]} here")
    (timer.directory / name).write_text(source)
    subprocess.run([*compiler.split(), "-o", "app", name], cwd=timer.directory, check=True)
    for mechanism in NOTES:
        result = timer.under("env", f"SEPIA_TIMER={mechanism}").collect("./app", result=mechanism)
        assert result.process.stdout == "3\n" and "spin" in result.folded()


def test_late_code_in_a_burst_weighs_no_more_than_early_code(each):
    result = each.collect(TIMER_WORKLOADS / "bursts")
    (of_time, _), (of_samples, samples) = early_share(result, "cpu"), early_share(result, "samples")
    # Weighed by the time since the previous sample, early code would lose 10 points or more. Even weights differ
    # by under half their mean, which moves a share as little as chance moves that of four times the samples.
    assert of_time == chance.share(of_samples, 4 * samples, allowance=0.01)
    # On a busy machine a burst gets its CPU just after a tick, and the next tick falls late in it.
    assert of_time == chance.share(0.5, samples, allowance=0.1)
    # A host that holds back wake-ups or steals time really does change how many ticks a burst meets. So the warning is
    # false only where the samples fit the kernel's account of the CPU time.
    ticks = result.summary()["cpu_seconds"] / time.clock_getres(CLOCK_MONOTONIC_COARSE)
    assert IN_STEP not in said(result) or not 0.9 < samples / ticks < 1.1


@pytest.mark.parametrize("milliseconds", [4, 10])
def test_work_that_a_clock_paces_has_its_true_shares(timer, milliseconds):
    result = timer.collect(TIMER_WORKLOADS / "paced", milliseconds)
    # The agent gives one of the two nearly all. On a busy machine the tracer too gets its CPU at a tick, now and then.
    assert early_share(result, "cpu")[0] == chance.share(0.5, early_share(result, "samples")[1], allowance=0.1)
    assert not [warning for warning in result.summary()["warnings"] if "tick" in warning]


def test_the_agent_always_warns_of_paced_work_and_says_how_to_do_without_it(without_ptrace):
    warning, = (text for text in without_ptrace.collect("true").summary()["warnings"] if "a clock paces" in text)
    assert "seccomp" in warning and "SYS_PTRACE" in warning


def test_the_agent_notices_work_in_step_with_the_tick(timer):
    result = timer.under("env", "SEPIA_TIMER=agent").collect(TIMER_WORKLOADS / "paced")
    assert [warning for warning in result.summary()["warnings"] if IN_STEP in warning]


def test_a_target_with_its_own_proc_is_sampled(timer):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make namespaces")
    stacks = timer.collect(*unshare, sepia_cli.WORKLOADS / "stacks-bfd", "large", 0.6).stacks()
    assert_all_under(stacks, "burn", f"{MAIN};large_frame;burn")
