"""`sepia view` and `sepia top` on a real terminal. What the screens say is tested in tests/terminal."""

import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from sepia_cli import BACKEND, ROOT, WORKLOADS, Result, wait_until
from tmux import Tmux

KEPT = ROOT / "tests/compatibility/release-0.1.0"
FIRST_SCREEN = r"^> *\d+\.\d%.*\n(?s:.*)q quit"


class Terminal(Tmux):
    def __init__(self, sepia, **variables):
        super().__init__(sepia.directory, **variables)
        self.sepia = sepia
        self.modes = self.output_of("stty -g")

    def start(self, *arguments, shows=FIRST_SCREEN, after=""):
        self.enter(shlex.join(self.sepia.command(*arguments)) + after)
        return self.wait_for(shows, joined="sepia: " in shows)

    def status_once_restored(self):
        wait_until(lambda: self.show("alternate_on") == "0")
        status = int(self.output_of("echo $?"))
        assert (self.show("cursor_flag"), self.show("keypad_flag")) == ("1", "0")
        return status

    def quit(self):
        self.press("q")
        status = self.status_once_restored()
        assert self.output_of("stty -g") == self.modes
        return status


@pytest.fixture
def open_terminal(sepia):
    opened = []

    def open_one(user=sepia, **variables):
        opened.append(Terminal(user, **variables))
        return opened[-1]

    yield open_one
    for one in opened:
        one.close()


@pytest.fixture
def terminal(open_terminal):
    return open_terminal()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def pid_in(path):
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
    return int(path.read_text())


def leads(function):
    return rf"Function \(1 of.*\n> *\S+% .* {function} "


@pytest.mark.parametrize("command", [["view", "-r", KEPT / "hotspots"], ["top"], ["top", "--", "touch", "ran"]])
def test_without_a_terminal_they_name_the_report(sepia, command):
    done = sepia.run(*command, status=125, stdin=subprocess.DEVNULL)
    assert "needs a terminal" in done.stderr and "sepia report hotspots" in done.stderr
    assert done.stdout == "" and not list(sepia.directory.iterdir())


def test_only_they_load_ncurses(sepia):
    loaded = sepia.under("env", "LD_DEBUG=files").collect("true").process.stderr
    assert "libsqlite3" in loaded and "curses" not in loaded


def test_the_way_from_a_hot_function_to_its_callers_and_its_instructions(sepia, terminal):
    result = sepia.collect(WORKLOADS / "two-phases", "pid", "brief")
    hottest = result.report("hotspots")["rows"][0]
    terminal.start("view", result.path, shows=rf"^> .* {hottest['self_seconds']:.3f} s .* first_phase ")
    terminal.press("Enter")
    terminal.wait_for(r"1 caller .*\n.* 100.0% +main ")
    terminal.press("a")
    terminal.wait_for(r"Line two_phases\.c .* Addr first_phase(?s:.*)^> *\d+\.\d% +\d+ +while \(phase == 1\)")
    terminal.press("Right")
    terminal.wait_for(r"^\*.*while \(phase == 1\)(?s:.*)^0x[0-9a-f]+  \w+")
    assert terminal.quit() == 0


@pytest.mark.parametrize("name", sorted(path.name for path in KEPT.iterdir()))
def test_every_view_opens_a_result_of_the_first_release(terminal, name):
    terminal.start("view", "-r", KEPT / name, shows=r"Function \(1 of|There are no samples")
    for key in "234567":
        terminal.press(key)
        terminal.wait_for(rf"\[{key} (?!(?s:.*)Reading the samples)(?s:.*)q quit")
        assert "Escape takes" not in terminal.screen()
    terminal.wait_for(r"Result +\S")
    terminal.press("q")
    assert terminal.status_once_restored() == 0


def test_it_follows_the_size_of_the_terminal(terminal):
    terminal.start("view", "-r", KEPT / "hotspots")
    terminal.resize(1, 1)
    terminal.press("5", "Down", "t", "Right", "Escape")
    terminal.resize(30, 6)
    terminal.press("C-l")
    terminal.wait_for(r"\A 1  2  3  4 \[5 Flame\]")
    terminal.resize(150, 40)
    terminal.wait_for(r"^[>[]all {145}[<\]]$")
    terminal.wait_for(r"\A(.*\n){39}.{144}q quit")


def test_it_gives_the_terminal_back_while_it_is_suspended(terminal):
    terminal.start("view", "-r", KEPT / "hotspots")
    terminal.press("C-z")
    assert terminal.status_once_restored() == 128 + signal.SIGTSTP
    terminal.enter("fg")
    terminal.wait_for(FIRST_SCREEN)
    terminal.press("Down")
    terminal.wait_for(r"Function \(2 of")
    assert terminal.quit() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV])
def test_it_restores_the_terminal_before_a_signal_ends_it(terminal, number):
    # An interactive bash would itself restore the modes after a signal.
    script = 'ulimit -c 0; "$@"; status=$?; stty -g >modes; exit $status'
    terminal.enter("sh", "-c", script, "sh", *terminal.sepia.command("view", "-r", KEPT / "hotspots"))
    terminal.wait_for(FIRST_SCREEN)
    os.kill(int(subprocess.check_output(["pgrep", "-P", str(terminal.job())])), number)
    assert terminal.status_once_restored() == 128 + number
    assert (terminal.directory / "modes").read_text().strip() == terminal.modes


def test_it_ends_with_its_terminal(sepia):
    terminal = Terminal(sepia.under("env", "--ignore-signal=HUP"))
    terminal.start("view", "-r", KEPT / "hotspots")
    pid = terminal.job()
    terminal.close()
    wait_until(lambda: not is_running(pid))


@pytest.mark.parametrize("arguments, message", [
    (["view", "-r", KEPT / "hotspots", "--weight", "wait"], "--weight wait needs"),
    (["view", "-r", "absent\x1b[2J"], r"cannot read the result absent\\x1b\[2J"),
    (["top", "--pid", 2**22 + 1], "4194305"),
    (["top", "ls"], "put -- before the command"),
])
def test_a_mistake_is_one_message_on_a_restored_terminal(terminal, arguments, message):
    terminal.start(*arguments, shows=rf"^sepia: .*{message}")
    assert terminal.status_once_restored() == 125
    assert terminal.output_of("stty -g") == terminal.modes


@pytest.mark.parametrize("name", ["dumb", "no-such-terminal"])
def test_a_terminal_without_a_full_screen_is_refused_before_the_command_runs(open_terminal, name):
    terminal = open_terminal(TERM=name)
    terminal.start("top", "--", "touch", "ran", shows=rf"sepia: TERM is '{name}'.*sepia report hotspots")
    assert terminal.status_once_restored() == 125
    assert not (terminal.directory / "ran").exists()


def test_it_needs_neither_colour_nor_utf8(open_terminal):
    terminal = open_terminal(LC_ALL="C", NO_COLOR="1")
    terminal.start("view", "-r", KEPT / "hotspots", shows=r"s [ _.:=+*#-]*#(?s:.*)^> *\d+\.\d%")
    shown = terminal.screen("-e")
    assert shown.isascii() and not re.search(r"\x1b\[(\d+;)*[34][0-7]m", shown)


def test_no_escape_sequence_in_a_name_reaches_the_terminal(terminal):
    result = Path(shutil.copytree(KEPT / "hotspots", terminal.directory / "r\x1b]2;attacked\x07"))
    with sqlite3.connect(result / "result.db") as database:
        for change in ("functions SET name = {0} || id, full_name = {0} || id", "threads SET name = {0}",
                       "modules SET name = {0} || id, path = {0}", "run SET command = {0}", "files SET path = {0}"):
            database.execute("UPDATE " + change.format("CAST(:name AS TEXT)"),
                             {"name": b"\x1b]2;attacked\x07\xc2\x9b31m\xff"})
    terminal.run("pipe-pane", f"cat >{terminal.directory}/written")
    terminal.start("view")
    for keys in ("2", "3", "4", "5", "6", "7", "1i", "\nT"):
        terminal.type(keys)
        terminal.wait_for(r"\A(?!(?s:.*)Reading the samples)(?s:.*)q quit")
    terminal.wait_for(r"thread \\x1b\]2;attacked")
    assert terminal.quit() == 0
    written = terminal.directory / "written"
    wait_until(lambda: terminal.modes.encode() in written.read_bytes())
    assert not re.search(rb"\x1b\]|\x07|\xc2\x9b|\xff", written.read_bytes())


def test_arguments_can_be_hidden(sepia, terminal):
    result = sepia.collect("true", "hunter2")
    terminal.start("view", result.path, shows=r"\A.* true hunter2")
    assert terminal.quit() == 0
    terminal.start("view", result.path, "--no-arguments", shows=r"\A.*  true")
    terminal.press("7")
    terminal.wait_for("Command +true")
    assert "hunter2" not in terminal.screen()


def top(terminal, *arguments, **options):
    return terminal.start("top", "--backend", "perf" if terminal.sepia.prefix else BACKEND, *arguments, **options)


def test_top_follows_a_change_saves_it_and_ends_its_command(open_terminal, ordinary_user):
    terminal = open_terminal(ordinary_user)
    top(terminal, "--", ordinary_user.copy_workload("two-phases"), "pid", shows=leads("first_phase"))
    pid = pid_in(terminal.directory / "pid")
    os.kill(pid, signal.SIGUSR1)
    terminal.wait_for(leads("second_phase"))
    terminal.press("Space")
    terminal.wait_for("paused")
    terminal.press("s")
    terminal.wait_for("Saved as r000hs")
    saved = Result(ordinary_user, "r000hs")
    hotspots = saved.report("hotspots")
    terminal.wait_for(f" in {hotspots['samples']:,} sample")
    assert terminal.quit() == 0
    wait_until(lambda: not is_running(pid))

    assert hotspots["rows"][0]["function"] == "second_phase"
    assert saved.summary()["elapsed_seconds"] < 2.01
    assert "++turns" in ordinary_user.run("report", "source", "-r", saved.path).stdout
    for kind in ("callstacks", "top-down", "bottom-up", "asm", "hw-events", "processes", "html"):
        saved.write("report", kind)


def test_top_leaves_a_process_that_it_attached_to_running(terminal):
    with subprocess.Popen([WORKLOADS / "two-phases", terminal.directory / "pid"]) as process:
        try:
            top(terminal, "--pid", pid_in(terminal.directory / "pid"), shows=leads("first_phase"))
            terminal.press("a")
            terminal.wait_for(r"^> *\d+\.\d% +\d+ +while \(phase == 1\)")
            assert terminal.quit() == 0
            assert process.poll() is None
        finally:
            process.kill()


def test_top_keeps_a_commands_output_off_the_screen_and_has_its_status(terminal):
    script = r"read line; printf '\033[2Jgot %s\n' $line; exit 3"
    (terminal.directory / "input").write_text("hello\n")
    top(terminal, "--", "sh", "-c", script, after=" <input", shows="ended with status 3")
    terminal.press("O")
    terminal.wait_for(r"^ \\x1b\[2Jgot hello")
    terminal.press("q")
    terminal.wait_for(r"^\\x1b\[2Jgot hello")
    assert terminal.status_once_restored() == 3


def test_top_says_so_when_its_command_cannot_run(terminal):
    top(terminal, "--", "./absent", shows="^sepia: cannot run ./absent")
    assert terminal.status_once_restored() == 127


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_top_leaves_nothing_running_however_it_ends(terminal, number):
    top(terminal, "--", WORKLOADS / "two-phases", "pid", shows=leads("first_phase"))
    command = pid_in(terminal.directory / "pid")
    collector = os.getsid(command)
    os.kill(terminal.job(), number)
    wait_until(lambda: not is_running(command) and not is_running(collector))


def test_top_ends_the_children_of_a_shell_too(terminal):
    top(terminal, "--", "sh", "-c", f"{WORKLOADS}/two-phases pid; true", shows=leads("first_phase"))
    assert terminal.quit() == 0
    wait_until(lambda: not is_running(pid_in(terminal.directory / "pid")))
