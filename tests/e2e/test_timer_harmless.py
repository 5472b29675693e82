"""Under the timer backend a target's stacks, signals and transfers are as they are alone, come what may."""

# flake8: noqa: F811 (it takes the use of an imported fixture for a new definition)

import os
import shutil
import signal
import subprocess
import time

import pytest

from sepia_cli import TIMEOUT, wait_until
from test_timer import TIMER_WORKLOADS, attach, least_cpu_seconds, said, start_server, status
from test_timer import each, started, timer, timer_backend  # noqa: F401

UNTOUCHED = TIMER_WORKLOADS / "untouched"
TRANSFERS = TIMER_WORKLOADS / "transfers"


@pytest.fixture
def under_yama(timer):
    """Made to believe that Yama lets only a process's ancestors trace it."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("it takes root to cover /proc/sys/kernel in a private mount namespace")
    cover = ("mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/yama;"
             'echo 1 >/proc/sys/kernel/yama/ptrace_scope; exec "$@"')
    return timer.under("unshare", "--mount", "sh", "-ec", cover, "sh", "setpriv", "--bounding-set=-sys_ptrace")


def assert_work_is_whole(result):
    assert result.stacks().through("work").total() == result.about_ms(200), result.stacks()


@pytest.mark.parametrize("case", ["thread", "coroutine", "signal-stack", "coroutine-by-signal", "resets-signals",
                                  "waits-for-signals"])
def test_no_stack_is_written_and_no_signal_seen(each, case):
    assert_work_is_whole(each.collect(UNTOUCHED, case))


@pytest.mark.parametrize("case", ["resets-signals", "waits-for-signals"])
def test_by_default_not_even_a_programs_own_system_calls_find_a_signal(timer, case):
    assert_work_is_whole(timer.collect(UNTOUCHED, case, "without-libc"))


def test_valgrind_finds_no_error(each):
    if not shutil.which("valgrind"):
        pytest.skip("there is no valgrind here")
    each.collect("valgrind", "-q", "--error-exitcode=9", TIMER_WORKLOADS / "wary", "work", 0.1)


@pytest.mark.parametrize("case", ["write", "writev", "send", "sendmsg", "sendfile", "datagrams", "ignored-signals",
                                  "caught-signal", "pwritev2", "endless-devices"])
def test_a_blocking_transfer_is_whole_and_sampled(timer, case):
    assert timer.collect(TRANSFERS, case, 0.15).summary()["samples"] > 0


def test_transfers_are_whole_where_the_collector_must_trace_by_itself(under_yama):
    result = under_yama.collect("sh", "-c", f"'{TRANSFERS}' writev 0.15 && cat /proc/$PPID/task/*/children; echo $$")
    *_, children = result.process.stdout.splitlines()
    assert len(set(children.split())) == 1 and "through ptrace" in said(result)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_transfer_outlives_the_collector_and_its_tracer_holds_no_pipe(timer, started, ending):
    writes = "import os\nos.write(2, b'ready\\n')\nwhile os.write(1, bytes(1 << 24)) == 1 << 24: pass"
    writer = started(subprocess.Popen(["/usr/bin/python3", "-c", writes], stdout=subprocess.PIPE,
                                      stderr=subprocess.PIPE, start_new_session=True))
    writer.stderr.readline()
    collector = started(subprocess.Popen(attach(timer, writer.pid), cwd=timer.directory, stderr=subprocess.PIPE,
                                         start_new_session=True))

    def sleeps_in_a_resumed_write():
        for _ in range(100):
            os.read(writer.stdout.fileno(), 1 << 16)
        wait_until(lambda: status(writer.pid, "State") == {"S"})
        return status(writer.pid, "TracerPid") != {"0"}

    wait_until(sleeps_in_a_resumed_write)
    os.killpg(collector.pid, ending)
    collector.communicate(timeout=TIMEOUT)
    assert len(writer.stdout.read(1 << 25)) == 1 << 25  # After a short write, it would have ended.
    wait_until(lambda: status(writer.pid, "TracerPid") == {"0"})


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGTSTP], ids=["STOP", "TSTP"])
def test_stopping_an_attached_collector_never_freezes_the_target(timer, started, stop):
    server = start_server(started)
    # Not in a session of its own, where Linux would discard SIGTSTP.
    collector = started(subprocess.Popen(attach(timer, server.pid), cwd=timer.directory, stderr=subprocess.PIPE,
                                         process_group=0,
                                         preexec_fn=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL)))
    assert b"collecting" in collector.stderr.readline()
    for _ in range(10):
        # As near as can be to a moment when a thread is held.
        deadline = time.monotonic() + 0.1
        while time.monotonic() < deadline and status(server.pid, "TracerPid") == {"0"}:
            pass
        os.killpg(collector.pid, stop)
        wait_until(lambda: status(collector.pid, "State") == {"T"})
        assert not {int(tracer) for tracer in status(server.pid, "TracerPid")} & set(
            map(int, os.listdir(f"/proc/{collector.pid}/task")))
        used = least_cpu_seconds(server.pid)
        wait_until(lambda: least_cpu_seconds(server.pid) > used + 0.01)
        os.killpg(collector.pid, signal.SIGCONT)
    collector.terminate()
    assert collector.wait(TIMEOUT) == 0
