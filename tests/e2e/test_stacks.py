"""Programs whose stacks are known by construction. These run on every backend."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import chance
import sepia_cli
from sepia_cli import MAIN, THREAD, TIMEOUT, WORKLOADS

# Seconds of the 60/30/10 program for a bound of 3 points, or of 5 on the timer backend, which samples at the
# scheduler's tick whatever -F says.
TIMER_LENGTH = 8
LENGTH = TIMER_LENGTH if sepia_cli.BACKEND == "timer" else 1
RATE = ["-F", "5000"]
# A stack is cut if its copy meets a new page, or if the collector falls behind.
WHOLE = 0.998


def assert_all_under(stacks, function, pattern, least=50):
    """Every sample in or under `function` has the stack `pattern`, but for a rare one that says it is cut."""
    through = stacks.through(function)
    assert through.total() >= least, stacks
    assert through.count(rf"{pattern}|\[truncated\]") == through.total(), through
    assert through.share(pattern) == chance.at_least(WHOLE, through.samples), through


def assert_shares(stacks, root=MAIN):
    for function, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert stacks.share(f"{root};call_{function};{function}") == chance.share(share, stacks.samples), stacks


@pytest.mark.parametrize("mode", ["pie", "nopie", "static"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_shares_are_right_under_the_right_callers(sepia, linker, mode):
    assert_shares(sepia.collect(WORKLOADS / f"shares-{linker}-{mode}", LENGTH, options=RATE).stacks())


def test_debug_frame_serves_where_there_is_no_eh_frame(sepia):
    assert_shares(sepia.collect(WORKLOADS / "shares-debug-frame", LENGTH, options=RATE).stacks())


def test_frame_pointers_give_a_frameless_leaf_its_caller_and_end_where_they_do(sepia):
    result = sepia.collect(WORKLOADS / "shares-frame-pointers", LENGTH, options=[*RATE, "--stacks", "fp"])
    assert_shares(result.stacks(), root=r"(?:_start|\[truncated\]);(?:[^;]+;)*main")


def test_frame_pointers_never_skip_a_caller_that_has_none(sepia):
    stacks = sepia.collect(WORKLOADS / "stacks-bfd", "large", options=["--stacks", "fp"]).stacks()
    assert_all_under(stacks, "burn", r"\[truncated\];large_frame;burn")


def test_no_stacks_give_the_function_alone(sepia):
    result = sepia.collect(WORKLOADS / "shares-bfd-pie", LENGTH, options=[*RATE, "--stacks", "none"])
    stacks = result.stacks()
    assert stacks.share(r"\[truncated\];sixty") == chance.share(0.6, stacks.samples)
    assert result.summary()["complete_stacks"] is None


@pytest.mark.parametrize("case, callers", [
    ("signal", r"in_signal;interrupted;[^;]+;handler"),
    ("large", "large_frame"),
    ("recursion", "recursion;" + ";".join(["recurse"] * 1000)),
    ("realigned", "realigned;realign"),
], ids=["signal", "large", "recursion", "realigned"])
def test_awkward_frames_are_unwound(sepia, case, callers):
    assert_all_under(sepia.collect(WORKLOADS / "stacks-bfd", case).stacks(), "burn", f"{MAIN};{callers};burn")


def test_a_frame_with_pages_that_were_never_touched_is_unwound(sepia):
    result = sepia.collect(WORKLOADS / "stacks-bfd", "untouched", 1.5)
    stacks = result.stacks().through("burn")
    # Stacks are cut until the collector has woken, seen the first of them, and touched the pages.
    assert stacks.share(f"{MAIN};untouched_frame;burn") > 1 - (0.3 + result.stolen) / 1.5, stacks


@pytest.mark.parametrize("case, known", [("huge", "huge_frame"), ("other-stack", "interrupted;[^;]+;handler")])
def test_a_stack_beyond_the_copy_is_marked_as_truncated(sepia, case, known):
    result = sepia.collect(WORKLOADS / "stacks-bfd", case)
    assert result.stacks().through("burn").share(rf"\[truncated\];{known};burn") == 1, result.stacks()
    assert result.summary()["complete_stacks"] < 0.5


def test_time_in_the_vdso_has_its_callers(sepia):
    result = sepia.collect(WORKLOADS / "stacks-bfd", "vdso")
    stacks = result.stacks("--filter", "module=[vdso]")
    assert stacks.total() > 30
    called = rf"{MAIN};in_vdso;(?:thread_seconds;)?\w*clock_gettime\w*;\w*clock_gettime"
    assert stacks.share(called) == chance.at_least(WHOLE, stacks.samples), stacks


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_plt_stub_has_its_name_and_its_callers(sepia, linker):
    stacks = sepia.collect(WORKLOADS / f"stacks-{linker}", "plt").stacks()
    assert stacks.count(r"\[truncated\];pthread_testcancel@plt") == 0
    assert_all_under(stacks, "pthread_testcancel@plt", f"{MAIN};in_plt;pthread_testcancel@plt")
    # The rest of in_plt is a few system calls.
    assert stacks.through("in_plt").share(f"{MAIN};in_plt;pthread_testcancel@plt") > 0.9, stacks


def generated_stacks(sepia, kind):
    result = sepia.collect(WORKLOADS / "undescribed", kind)
    Path(result.process.stdout.strip()).unlink()
    return result.stacks()


def test_jit_code_is_named_by_its_perf_map_and_unwound_by_its_frame_pointer(sepia):
    stacks = generated_stacks(sepia, "framed")
    assert_all_under(stacks, "generated code", f"{MAIN};keep_frame;call_generated;generated code")


def test_jit_code_without_a_frame_gets_no_guessed_caller(sepia):
    stacks = generated_stacks(sepia, "frameless")
    # It has its true callers if the collector read its code before it exited.
    callers = rf"(?:{MAIN};keep_frame;call_generated|\[truncated\])"
    assert_all_under(stacks, "generated code", f"{callers};generated code")


def test_a_thread_outlives_the_first_one(sepia):
    result = sepia.collect(WORKLOADS / "lifetimes", "outlive", WORKLOADS / "plugin-first.so")
    stacks = result.stacks("--filter", "thread=survivor")
    assert_all_under(stacks, "thread_work", f"{THREAD};outlive;thread_work")
    assert_all_under(stacks, "first_plugin_work", f"{THREAD};outlive;use_plugin;run_plugin;first_plugin_work")


def test_a_fork_without_exec_keeps_its_mappings(sepia):
    stacks = sepia.collect(WORKLOADS / "lifetimes", "fork").stacks()
    assert_all_under(stacks, "child_work", f"{MAIN};child_work")
    assert_all_under(stacks, "parent_work", f"{MAIN};parent_work")


def test_an_exec_from_a_second_thread_is_followed(sepia):
    result = sepia.collect(WORKLOADS / "lifetimes", "thread-exec", WORKLOADS / "stacks-bfd", "large")
    assert_all_under(result.stacks("--filter", "process=stacks-bfd"), "burn", f"{MAIN};large_frame;burn")


def test_two_plugins_at_one_address_stay_apart(sepia):
    plugins = [WORKLOADS / f"plugin-{name}.so" for name in ("first", "second")]
    result = sepia.collect(WORKLOADS / "lifetimes", "plugins", *plugins)
    assert result.process.stdout == "same address\n"
    stacks = result.stacks().through("run_plugin")
    for name, milliseconds in (("first", 600), ("second", 300)):
        assert stacks.count(f"{MAIN};use_plugin;run_plugin;{name}_plugin_work") == result.about_ms(milliseconds)


def test_a_binary_deleted_during_the_run_keeps_its_names(sepia):
    program = sepia.copy_workload("lifetimes")
    stacks = sepia.collect(program, "delete").stacks()
    assert not program.exists()
    assert_all_under(stacks, "deleted_work", f"{MAIN};deleted_work")


def test_a_binary_replaced_between_two_runs_is_two_modules(sepia):
    script = (f"cp '{WORKLOADS}/stacks-bfd' app; ./app large; read go;"
              f"rm app; cp '{WORKLOADS}/lifetimes' app; ./app fork")
    result = sepia.start("sh", "-c", script, stdin=subprocess.PIPE)
    result.wait_for_samples(50)  # So the collector has opened the first.
    result.process.communicate("\n", timeout=TIMEOUT)
    assert result.process.returncode == 0
    stacks = result.stacks()
    assert_all_under(stacks, "large_frame", f"{MAIN};large_frame")
    assert_all_under(stacks, "child_work", f"{MAIN};child_work")


def test_a_target_in_its_own_pid_and_mount_namespaces(sepia):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make namespaces")
    # Outside, the path holds another program, and /tmp holds no perf map.
    inside = sepia.directory / "inside"
    inside.mkdir()
    shutil.copy(WORKLOADS / "lifetimes", inside / "app")
    sepia.copy_workload("undescribed")
    script = "mount -t tmpfs none /tmp && mkdir -p \"$1\" && cp undescribed \"$1/app\" && \"$1/app\" framed"
    result = sepia.collect(*unshare, "sh", "-c", script, "sh", inside)
    assert re.fullmatch(r"/tmp/perf-\d\.map\n", result.process.stdout)
    assert_all_under(result.stacks(), "generated code", f"{MAIN};keep_frame;call_generated;generated code")


def test_a_32_bit_program(sepia):
    try:
        subprocess.run([WORKLOADS / "freestanding-32"], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert_all_under(sepia.collect(WORKLOADS / "freestanding-32").stacks(), "inner", "_start;outer;inner", least=20)
