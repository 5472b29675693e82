"""A command's pipes, signals, terminal and files behave as they do without the collector."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from sepia_cli import TIMEOUT, WORKLOADS, Result, wait_until

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to mount, or to act as sudo does")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.mark.parametrize("descriptor", [1, 7])
def test_a_reader_sees_the_end_when_the_command_closes_its_pipe(sepia, descriptor):
    reading, writing = os.pipe()
    wrapped = sepia.under("bash", "-c", f'exec "$@" {descriptor}>&{writing} {writing}>&-', "bash")
    result = wrapped.start("sh", "-c", f"echo last >&{descriptor}; exec {descriptor}>&-; read line",
                           stdin=subprocess.PIPE, pass_fds=[writing])
    os.close(writing)
    with open(reading) as pipe:
        assert pipe.read() == "last\n"  # The command cannot end before this returns.
    assert result.process.poll() is None
    result.process.communicate("\n", timeout=TIMEOUT)
    assert result.process.returncode == 0


def test_a_writer_sees_a_broken_pipe_when_the_command_closes_its_input(sepia):
    result = sepia.start("sh", "-c", "exec <&-; exec sleep 300", stdin=subprocess.PIPE)
    with pytest.raises(BrokenPipeError):
        while True:
            os.write(result.process.stdin.fileno(), bytes(1 << 16))
    assert result.process.poll() is None
    result.process.terminate()
    result.process.wait(TIMEOUT)


def test_every_repetition_gets_the_pipes(sepia):
    options = ["-e", "page-faults", "--count", "--repeat", 3]
    assert sepia.collect("echo", "turn", analysis="events", options=options).process.stdout == "turn\n" * 3


class Terminal:
    """An interactive bash."""

    def __init__(self, sepia):
        self.keyboard, screen = pty.openpty()
        self.unread = ""
        self.collect = " ".join(sepia.command(*sepia.collect_arguments([], ["-q"], "result$n")))
        self.shell = subprocess.Popen(
            ["bash", "--norc", "--noediting", "-i"], stdin=screen, stdout=screen, stderr=screen, cwd=sepia.directory,
            env={**os.environ, "PS1": "", "HISTFILE": "/dev/null", "LC_ALL": "C"}, start_new_session=True,
            preexec_fn=self.take_terminal)
        os.close(screen)

    @staticmethod
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in (signal.SIGINT, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, pattern):
        while not (found := re.search(pattern, self.unread)):
            assert select.select([self.keyboard], [], [], 60)[0], f"no {pattern} in {self.unread!r}"
            self.unread += os.read(self.keyboard, 4096).decode()
        self.unread = self.unread[found.end():]
        return found


@pytest.fixture
def terminal(sepia):
    opened = Terminal(sepia)
    yield opened
    os.close(opened.keyboard)
    opened.shell.wait(TIMEOUT)


def test_ctrl_c_ends_a_shell_loop_and_leaves_a_finished_result(sepia, terminal):
    (sepia.directory / "loop").write_text(
        f"for n in 1 2; do {terminal.collect} sh -c \"echo turn=$n; test $n = 2 || exec sleep 300\"; done")
    terminal.type("bash loop\n")
    terminal.expect("turn=1")
    terminal.type("\x03")
    terminal.expect(r"\^C")
    terminal.type("echo status=$?\n")
    assert terminal.expect(r"turn=2|status=\d+")[0] == "status=130"
    assert Result(sepia, "result1").query("SELECT state, exit_status FROM summary") == [("finalized", 130)]


@pytest.mark.parametrize("name", ["STOP", "TSTP"])
def test_a_command_that_stops_itself_gives_the_prompt_back(terminal, name):
    terminal.type(f"{terminal.collect} sh -c 'kill -{name} $$; exit 7'\necho stopped=$?; fg; echo ended=$?\n")
    assert int(terminal.expect(r"stopped=(\d+)")[1]) == 128 + signal.Signals[f"SIG{name}"]
    assert terminal.expect(r"ended=(\d+)")[1] == "7"


def test_a_background_command_that_stops_itself_is_continued_by_fg(terminal):
    terminal.type(f"set -b; {terminal.collect} sh -c 'kill -STOP $$; exit 7' &\n")
    terminal.expect("Stopped")
    terminal.type("fg; echo ended=$?\n")
    assert terminal.expect(r"ended=(\d+)")[1] == "7"


def test_fg_continues_the_job_after_every_ctrl_z(terminal):
    terminal.type(f"{terminal.collect} sh -c 'echo pid=$$; while read n; do echo got=$n; done'\n")
    command = int(terminal.expect(r"pid=(\d+)")[1])
    for turn in range(20):
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("fg\n")
        wait_until(lambda: state_of(command) != "T")
        terminal.type(f"{turn}\n")
        assert terminal.expect(r"Stopped|got=\d+\s")[0].strip() == f"got={turn}"


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGRTMIN + 1])
def test_any_signal_is_the_commands_to_handle(sepia, number):
    result = sepia.start("sh", "-c", f"trap 'exit 7' {int(number)}; echo ready; while :; do sleep 0.01; done")
    assert result.process.stdout.readline() == "ready\n"
    result.process.send_signal(number)
    assert result.process.wait(TIMEOUT) == 7
    assert result.query("SELECT state FROM summary") == [("finalized",)]


def test_continuing_the_command_alone_continues_the_collector(sepia, terminal):
    terminal.type(f"{terminal.collect} sh -c 'echo pid=$$,$PPID; kill -STOP $$'\n")
    command, collector = map(int, terminal.expect(r"pid=(\d+),(\d+)").groups())
    terminal.expect("Stopped")
    assert state_of(collector) == "T"
    os.kill(command, signal.SIGCONT)
    wait_until(lambda: Result(sepia, "result").query("SELECT state FROM summary") == [("finalized",)])


def test_ctrl_z_stops_the_job_only_if_it_stops_the_command(terminal):
    terminal.type(f"{terminal.collect} sh -c 'trap \"\" TSTP; echo step=$((1)); read line; "
                  "trap - TSTP; echo step=$((2)); read line'\n")
    terminal.expect("step=1")
    terminal.type("\x1a")
    terminal.expect(r"\^Z")
    terminal.type("\n")
    assert terminal.expect("Stopped|step=2")[0] == "step=2"
    terminal.type("\x1a")
    terminal.expect("Stopped")


@needs_root
def test_after_sudo_the_result_is_the_users(sepia):
    under_sudo = sepia.under("env", "SUDO_UID=65534", "SUDO_GID=65534")
    result = under_sudo.collect(WORKLOADS / "shares-bfd-pie", 0.1)
    assert [path.stat().st_uid for path in (result.path, result.path / "result.db")] == [65534, 65534]
    assert (result.path / "result.db").stat().st_mode & 0o077 == 0
    assert Result(sepia.as_ordinary_user(), "result").summary()["samples"] > 0


def files_held(pid):
    process = Path(f"/proc/{pid}")
    held = [line.split(maxsplit=5)[-1] for line in (process / "maps").read_text().splitlines()]
    for descriptor in (process / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.append(os.readlink(descriptor))
    return held


@pytest.mark.parametrize("backend", ["perf", "timer"])
def test_a_deleted_program_is_let_go_of_and_keeps_its_lines(sepia, backend):
    program = sepia.copy_workload("shares-debug-frame", "gone")
    result = sepia.start("sh", "-c", "./gone 0.5; rm gone; echo deleted; read line", stdin=subprocess.PIPE,
                         options=["--backend", backend])
    assert result.process.stdout.readline() == "deleted\n"
    wait_until(lambda: f"{program} (deleted)" not in files_held(result.process.pid))
    result.process.communicate("\n", timeout=TIMEOUT)
    hottest = result.report("hotspots", "--group-by", "source-file", "--filter", "module=gone")["rows"][0]
    assert Path(hottest["source_file"]).name in ("shares.c", "burn.h")


def test_more_programs_than_descriptors_are_all_named(sepia):
    sepia.copy_workload("shares-bfd-pie", "original")
    loop = "for n in $(seq 400); do cp original copy$n; ./copy$n 0.004; done"
    result = sepia.under("prlimit", "--nofile=256").collect("sh", "-c", loop)
    copies = result.query("SELECT problem, symbols FROM modules WHERE name LIKE 'copy%'")
    assert len(copies) > 256 and set(copies) == {("", "full")}


@needs_root
@pytest.mark.parametrize("run", ["mount/app 0.5", "chroot mount /app 0.5"], ids=["exec", "chroot"])
def test_a_mount_can_be_unmounted_as_soon_as_its_program_has_ended(sepia, run):
    sepia.copy_workload("shares-bfd-static", "app")
    script = f"mkdir mount; mount -t tmpfs none mount; cp app mount; {run}; umount mount"
    result = sepia.under("unshare", "--mount").collect("sh", "-ec", script)
    assert result.report("hotspots", "--filter", "module=app")["rows"][0]["function"] == "sixty"


@needs_root
def test_a_mount_from_before_the_collection_is_soon_let_go_of(sepia):
    mounted = sepia.under("unshare", "--mount", "sh", "-ec",
                          'mkdir -p mount; mount -t tmpfs none mount; exec "$@"', "sh")
    script = (f"cp '{WORKLOADS}/shares-bfd-pie' mount/app; mount/app 0.3;"
              " for n in $(seq 600); do umount mount && exit; sleep 0.1; done; exit 1")
    result = mounted.collect("sh", "-c", script)
    assert result.report("hotspots", "--filter", "module=app")["rows"][0]["function"] == "sixty"
