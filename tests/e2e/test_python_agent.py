"""Python on the perf backend, where the agent reads the frames inside the target, and must not be noticed there."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import chance
from pythons import PROGRAMS, PYTHONS, SYSTEM, ask, assert_turns_are_kept, interpreter

ANY = r"(?:[^;]+;)*"
PERF = ["--backend", "perf"]
AGENT_SIGNAL_BIT = 1 << 31


@pytest.fixture(params=PYTHONS)
def python(request):
    return interpreter(request.param)


@pytest.fixture
def user(ordinary_user):
    if tuple(map(int, re.findall(r"\d+", Path("/proc/sys/kernel/osrelease").read_text())[:2])) < (5, 13):
        pytest.skip("the agent's perf events need Linux 5.13")
    shutil.copytree(PROGRAMS, ordinary_user.directory, dirs_exist_ok=True)
    ordinary_user.directory.chmod(0o777)
    return ordinary_user


def scripts(result):
    return result.stacks("--weight", "samples", "--frames", "script")


def test_shares_are_right_behind_wrappers_and_no_time_counts_twice(user, python):
    result = user.collect("sh", "-c", f"nice {python} shares.py 0.6; true", options=PERF)
    stacks = result.stacks("--frames", "script").through("main")
    for name, share in result.printed_figures().items():
        assert stacks.share(rf"{ANY}<module>;main;(?:Worker\.)?{name}") == chance.share(share, stacks.samples)
    assert stacks.total() == result.about_ms(600)


def test_the_timers_agent_reads_frames_too(user, python):
    result = user.under("env", "SEPIA_TIMER=agent").collect(python, "shares.py", 0.3, options=["--backend", "timer"])
    assert scripts(result).count(f"{ANY}<module>;main;sixty") > 0


def test_functions_that_take_turns_keep_their_own_callees(user, python):
    assert_turns_are_kept(user.collect(python, "turns.py", 0.3, options=PERF).stacks())


def test_threads_forks_and_subprocesses_have_their_frames(user, python):
    stacks = scripts(user.collect(python, "callbacks.py", 0.05, "by_thread", "by_fork", "by_subprocess", options=PERF))
    for function in ("in_thread", "in_fork", "in_subprocess"):
        assert stacks.count(f"{ANY}{function};burn") > 0, stacks


def test_a_child_that_starts_after_a_long_quiet_has_all_its_time(user):
    """By then perf takes few samples, as the agent has been taking them all."""
    child = "i=0; while [ $i -lt 400000 ]; do i=$((i + 1)); done"
    program = ("import os, sys, time\nwhile time.thread_time() < 1: sum(range(100_000))\n"
               "os.system(sys.argv[1]); print('child', os.times().children_user)")
    result = user.collect(SYSTEM, "-c", program, child, options=PERF)
    rows = result.report("hotspots", "--group-by", "process")["rows"]
    shell = next(row for row in rows if row["process"] == "sh")
    # Until the next drain, a sample stands for 16 ms on each CPU.
    assert shell["self_seconds"] == result.about(result.printed_figures()["child"]).widened(0.03)


def test_a_library_that_is_loaded_later_is_found(user):
    library = Path(*(ask(SYSTEM, f"sysconfig.get_config_var('{name}')") for name in ("LIBDIR", "INSTSONAME")))
    result = user.collect(user.copy_workload("embed-python"), library, "callbacks.py", 0.1, "by_sorted", options=PERF)
    assert scripts(result).count(f"{ANY}by_sorted;key;burn") > 0


def run_wary(user, python, *deeds):
    command = [python, "wary.py", *deeds]
    alone = subprocess.run([*user.prefix, *command], cwd=user.directory, capture_output=True, text=True, check=True)
    result = user.collect(*command, options=[*PERF, "-q", "-F", 4000])
    assert (result.process.stdout, result.process.stderr) == (alone.stdout, alone.stderr)
    return result


def test_a_wary_program_notices_nothing_and_keeps_its_frames(user, python):
    deeds = ["looks_around", "makes_calls_that_nothing_restarts", "blocks_everything", "catches_and_resets_everything",
             "goes_round_libc", "closes_descriptors", "has_small_stacks", "forks", "execs"]
    stacks = scripts(run_wary(user, python, *deeds))
    assert [deed for deed in deeds if stacks.through(deed).total() == 0] == []


def test_perf_takes_over_again_where_a_program_sandboxes_itself(user, python):
    stacks = run_wary(user, python, "sandboxes_itself").stacks()
    assert stacks.through("sandboxes_itself").total() > 0
    assert stacks.through("_PyEval_EvalFrameDefault").total() > stacks.through("work").total()


@pytest.mark.parametrize("deed", ["sandboxes_all_threads", "sandboxes_a_static_program"])
def test_the_agent_makes_no_call_under_the_programs_filter(user, deed):
    user.copy_workload("shares-bfd-static")
    run_wary(user, SYSTEM, deed)


def test_ldd_lists_nothing_of_sepias(user):
    printed = user.collect("ldd", "/bin/true", options=PERF).process.stdout
    assert "libc.so" in printed and "sepia" not in printed


def test_threads_that_are_shorter_than_the_interval_are_sampled(user):
    program = ("import threading, time\n"
               "def brief():\n end = time.thread_time() + 0.002\n"
               " while time.thread_time() < end:\n  for _ in range(3000): pass\n"
               "for _ in range(200): (thread := threading.Thread(target=brief)).start(); thread.join()")
    found = scripts(user.collect(SYSTEM, "-c", program, options=[*PERF, "-F", 250])).through("brief").total()
    assert found == chance.count(200 * 0.002 * 250)


def test_a_filter_that_the_collector_has_too_keeps_no_agent_out(user):
    harmless = user.under(user.copy_workload("deny-locks"))
    assert scripts(harmless.collect(SYSTEM, "shares.py", 0.1, options=PERF)).through("sixty").total() > 0


def test_only_python_gets_a_handler_and_not_under_a_debugger(user):
    trace_me = "import ctypes, os, signal, sys\nif os.fork() == 0:\n ctypes.CDLL(None).ptrace(0, 0, 0, 0)\n" \
               " os.execv(sys.executable, ['python3', '-c', sys.argv[1]])\n" \
               "while os.WIFSTOPPED((found := os.wait())[1]): ctypes.CDLL(None).ptrace(7, found[0], 0, 0)"
    show = "print(open('/proc/self/status').read())"
    script = 'cat /proc/self/status; "$0" -c "$1"; "$0" -c "$2" "$1"'
    printed = user.collect("sh", "-c", script, SYSTEM, show, trace_me, options=PERF).process.stdout
    caught = [int(mask, 16) & AGENT_SIGNAL_BIT != 0 for mask in re.findall(r"SigCgt:\s*(\w+)", printed)]
    assert caught == [False, True, False]


def test_nothing_is_preloaded_where_no_python_can_follow(user):
    for index, (command, options, is_preloaded) in enumerate(((["env"], [], True), (["printenv"], [], False),
                                                              (["env"], ["--runtimes", "off"], False))):
        printed = user.collect(*command, options=[*PERF, *options], result=str(index)).process.stdout
        assert ("libsepia-agent" in printed) == is_preloaded


def test_the_agent_is_on_no_stack_of_another_program(user):
    nanosleep = 'my $time = pack("qq", 0, 400_000_000); syscall(35, $time, 0)'
    result = user.collect("perl", "-e", nanosleep, options=PERF, analysis="threading")
    longest = result.report("hotspots", "--weight", "wait")["rows"][0]
    assert (longest["function"], longest["module"]) == ("syscall", "libc.so.6")


def launch_in_every_way(user, name, *uid):
    subprocess.run(["cc", "launches.c", "-o", "launches"], cwd=user.directory, check=True)
    command = ["./launches", user.directory, name, *uid]
    done = user.under("env", "LD_PRELOAD=libm.so.6").collect(*command, result=name * 2, options=[*PERF, "-q"]).process
    assert done.stderr == ""
    return [line for line in done.stdout.splitlines() if line.startswith("LD_PRELOAD=")], done.stdout


def write_shell_script(path):
    path.write_text('#!/bin/sh\necho "LD_PRELOAD=$LD_PRELOAD"; echo "given $*"\n')
    path.chmod(0o755)


def test_a_program_gets_the_agent_only_if_it_can_load_it(user):
    write_shell_script(user.directory / "plain")
    entries, printed = launch_in_every_way(user, "plain")
    assert len(entries) == 12 and all(re.fullmatch(r"LD_PRELOAD=libm.so.6:\S+agent.so", entry) for entry in entries)
    assert printed.count("given a b\n") == 10

    # A shell that passes for musl's by its loader's name.
    program = Path("/bin/sh").read_bytes()
    loader = re.search(rb"/lib64/ld-linux[^\0]+", program)[0]
    (user.directory / "ld-musl-x").symlink_to(loader.decode())
    (user.directory / "musl-sh").write_bytes(program.replace(loader, b"./ld-musl-x".ljust(len(loader), b"\0"), 1))
    (user.directory / "musl-sh").chmod(0o755)
    (user.directory / "foreign").touch(0o755)
    (user.directory / "foreign").write_text((user.directory / "plain").read_text().replace("/bin/sh", "./musl-sh"))
    entries, printed = launch_in_every_way(user, "foreign")
    assert entries == ["LD_PRELOAD=libm.so.6"] * 12 and printed.count("given a b\n") == 10


def test_a_lock_on_a_program_outlasts_its_launch(user):
    write_shell_script(user.directory / "plain")
    program = ("import fcntl, os; held = open('plain'); fcntl.lockf(held, fcntl.LOCK_SH);"
               "os.waitpid(os.posix_spawn('./plain', ['plain'], os.environ), 0);"
               "print(open(f'/proc/self/fdinfo/{held.fileno()}').read())")
    printed = user.collect(SYSTEM, "-c", program, options=PERF).process.stdout
    assert "agent.so" in printed and re.search(r"lock:.*POSIX", printed)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_a_child_of_another_user_who_cannot_read_the_agent_gets_no_complaint(user):
    (user.directory / "lib").chmod(0o700)
    write_shell_script(user.directory / "plain")
    root = type(user)(user.directory, user.programs)
    assert launch_in_every_way(root, "plain", 65534)[0] == ["LD_PRELOAD=libm.so.6"] * 12
    dropped = root.collect(*user.prefix, "true", options=[*PERF, "-q"], result="dropped")
    assert dropped.process.stderr == ""
