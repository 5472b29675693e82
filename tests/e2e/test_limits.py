"""Collecting as an ordinary user, within the limits that such a user has."""

import os
import re

import pytest

import chance
from sepia_cli import MAIN, THREAD, TIMEOUT, WORKLOADS

DEFAULT_LOCKED_MEMORY = 8 << 20


def with_locked_memory(sepia, size):
    return sepia.under("prlimit", f"--memlock={size}")


def test_nothing_is_lost_at_the_defaults_with_every_core_busy(ordinary_user):
    threads = 2 * len(os.sched_getaffinity(0))
    program = ordinary_user.copy_workload("lifetimes")
    result = with_locked_memory(ordinary_user, DEFAULT_LOCKED_MEMORY).collect(program, "threads", threads, 1)
    summary = result.summary()
    assert summary["lost_samples"] == 0
    assert summary["cpu_seconds"] == result.about(threads, threads)
    assert summary["cpu_time_coverage"] == result.whole_coverage(threads)
    assert result.stacks().share(f"{THREAD};thread_work;burn") == chance.at_least(0.995, summary["samples"])


def test_two_collectors_share_a_small_allowance_and_say_what_they_gave_up(ordinary_user):
    program = ordinary_user.copy_workload("shares-bfd-pie")
    limited = with_locked_memory(ordinary_user, 64 << 10)
    # Each target waits for the other, so both collectors hold their rings at once.
    script = 'touch "$1"; for i in $(seq 3000); do [ -e "$2" ] && exec "$0" 0.5; sleep 0.1; done; exit 1'
    results = [limited.start("sh", "-c", script, program, own, other, result=f"result-{own}")
               for own, other in ("ab", "ba")]
    for result in results:
        _, summary = result.process.communicate(timeout=TIMEOUT)
        assert result.process.returncode == 0, summary
        assert re.search(r"stack\s+copies\s+were\s+reduced", summary) and "ulimit" in summary
        stacks = result.stacks().through("sixty")
        assert stacks.count(f"{MAIN};call_sixty;sixty") > 150, stacks  # Half: such small rings may lose some.


def test_what_a_stalled_collector_loses_is_counted(sepia):
    script = f"kill -STOP $PPID; '{WORKLOADS}/shares-bfd-pie' 1; kill -CONT $PPID"
    result = sepia.collect("sh", "-c", script)
    summary = result.summary()
    assert summary["lost_samples"] > 300
    assert summary["samples"] + summary["lost_samples"] == result.about_ms(1000 * summary["cpu_seconds"])
    assert summary["cpu_time_coverage"] < 0.7


def test_the_cpu_time_of_orphans_is_in_the_total(sepia):
    script = (f"orphan=$('{WORKLOADS}/shares-bfd-pie' 0.5 & echo $!);"
              "while grep -qs '^State:.[^Z]' /proc/$orphan/status; do sleep 0.05; done")
    result = sepia.collect("sh", "-c", script)
    assert result.summary()["cpu_seconds"] == result.about(0.5).widened(0.03)  # The shell's own commands.


def test_kernel_frames_follow_the_user_frames_where_allowed(sepia):
    if os.geteuid() != 0:
        pytest.skip("only root is sure to see the kernel")
    result = sepia.collect("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100")
    stacks = result.stacks()
    in_read = stacks.share(r"_start;.*;_*read;entry_SYSCALL_64\w*;do_syscall_64")
    assert in_read == chance.at_least(0.9, stacks.samples), stacks  # The rest is dd's start, and its writes.


def test_a_setuid_child_is_named_as_not_sampled(ordinary_user):
    if os.geteuid() != 0 or os.statvfs(ordinary_user.directory).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that allows it")
    program = ordinary_user.copy_workload("shares-bfd-pie", to="privileged")
    os.chown(program, 65533, 65533)
    program.chmod(0o4755)
    summary = ordinary_user.collect("sh", "-c", f"{program} 0.1; true").process.stderr
    assert "privileged was not sampled" in " ".join(summary.split())
