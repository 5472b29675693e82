"""Signals, full disks, kills and mistakes: each leaves a sound result or one clear message."""

import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import chance
from sepia_cli import MAIN, TIMEOUT, WORKLOADS, Result, wait_until

SHARES = WORKLOADS / "shares-bfd-pie"


def assert_sixty_percent(result):
    stacks = result.stacks()
    assert stacks.share(f"{MAIN};call_sixty;sixty") == chance.share(0.6, stacks.samples), stacks


def assert_finished(result, status):
    assert result.query("SELECT state, exit_status FROM summary") == [("finalized", status)]
    assert result.summary()["cpu_seconds"] is not None


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_exit_status_is_the_targets(sepia, script, status):
    assert_finished(sepia.collect("sh", "-c", f"ulimit -c 0; {script}", status=status), status)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["collector", "group"])
def test_a_signal_ends_the_target_and_leaves_a_finished_result(sepia, number, send):
    result = sepia.start(SHARES, 60, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    result.wait_for_samples(50)
    send(result.process.pid, number)
    assert result.process.wait(TIMEOUT) == 128 + number
    assert_finished(result, 128 + number)
    assert result.stacks().count(f"{MAIN};call_sixty;sixty") > 0


def test_ctrl_c_reaches_the_target_once(sepia):
    program = ("import signal, time\n"
               "seen = []\n"
               "signal.signal(signal.SIGINT, lambda *_: seen.append(1))\n"
               "print('ready', flush=True)\n"
               "while not seen: time.sleep(0.01)\n"
               "time.sleep(0.5)\n"
               "raise SystemExit(40 + len(seen))")
    keyboard, terminal = pty.openpty()
    result = sepia.start("/usr/bin/python3", "-c", program, stdin=terminal,
                         preexec_fn=lambda: os.close(os.open(os.ttyname(terminal), os.O_RDWR)))
    assert result.process.stdout.readline() == "ready\n"
    os.write(keyboard, b"\x03")
    assert result.process.wait(TIMEOUT) == 41
    os.close(keyboard)
    os.close(terminal)


def test_a_repeated_signal_stops_waiting_for_a_target_that_ignores_it(sepia):
    result = sepia.start("sh", "-c", f"trap '' TERM; exec '{SHARES}' 60")
    result.wait_for_samples(50)
    result.process.terminate()
    wait_until(lambda: "ShdPnd:\t0000000000000000" in Path(f"/proc/{result.process.pid}/status").read_text())
    time.sleep(1.5)  # A signal that follows another at once counts as the same.
    assert result.process.poll() is None
    result.process.terminate()
    assert result.process.wait(TIMEOUT) == 143
    os.killpg(result.process.pid, signal.SIGKILL)
    assert_finished(result, 143)


def test_the_target_gets_its_streams_signals_and_limits_unchanged(sepia):
    script = "cat; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"
    limited = sepia.under("prlimit", "--nofile=1000:")
    bare = subprocess.run([*limited.prefix, "sh", "-c", script], input="typed\n", capture_output=True, text=True)
    profiled = limited.collect("sh", "-c", script, options=["-q"], input="typed\n").process
    assert (profiled.stdout, profiled.stderr) == (bare.stdout, "")


def test_a_closed_stderr_changes_nothing(sepia):
    assert_finished(sepia.under("sh", "-c", '"$@" 2>&-', "sh").collect("sh", "-c", "exit 7", status=7), 7)


def test_a_killed_collector_leaves_a_named_result_and_a_running_target(sepia):
    program = sepia.copy_workload(SHARES.name)
    result = sepia.start(program, 60)
    result.wait_for_samples(700)
    killed_at = time.monotonic()
    result.process.kill()
    result.process.wait()
    os.killpg(result.process.pid, signal.SIGKILL)  # Raises if the target has gone.

    program.unlink()
    sepia.copy_workload("lifetimes", to=program.name)
    result.path.rename(sepia.directory / "moved")
    moved = Result(sepia, "moved")
    assert_sixty_percent(moved)
    assert moved.summary()["cpu_time_coverage"] is None

    sepia.run("finalize", "-r", "moved")
    assert_sixty_percent(moved)
    assert moved.query("PRAGMA integrity_check") == [("ok",)]
    assert killed_at - moved.query("SELECT start_monotonic_ns + elapsed_ns FROM run")[0][0] / 1e9 < 1


def test_a_full_disk_stops_collection_and_not_the_target(sepia):
    in_namespace = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() != 0 else [])
    if subprocess.run([*in_namespace, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make the mount namespace for a small disk")
    (sepia.directory / "disk").mkdir()
    small_disk = sepia.under(*in_namespace, "sh", "-c",
                             'mount -t tmpfs -o size=1m none disk; "$@"; s=$?; cp -r disk/r kept; exit $s', "sh")
    script = (f"'{SHARES}' 0.3; until [ \"$(sqlite3 disk/r/result.db 'SELECT samples > 200 FROM summary')\" = 1 ];"
              "do sleep 0.2; done; cat /dev/zero >disk/filler;"
              f"for turn in $(seq 200); do grep -q 'Collection has stopped' said && break; '{SHARES}' 0.3; done;"
              "grep -q 'Collection has stopped' said && sleep 0.1 && echo survived")
    with open(sepia.directory / "said", "w") as said:
        process = small_disk.collect("sh", "-c", script, result="disk/r", status=125, capture_output=False,
                                     stdout=subprocess.PIPE, stderr=said).process
    assert process.stdout == "survived\n" and "Free some space" in (sepia.directory / "said").read_text()
    assert Result(sepia, "kept").stacks().count(f"{MAIN};call_sixty;sixty") > 50


def test_a_result_reads_the_same_without_its_binary_and_from_read_only_media(ordinary_user):
    program = ordinary_user.copy_workload("shares-debug-frame")
    result = ordinary_user.collect(program, 0.3)
    by_line = ("hotspots", "--group-by", "source-line")
    before = result.folded(), result.report(*by_line)["rows"]
    assert [path.name for path in result.path.iterdir()] == ["result.db"]

    program.unlink()
    copy = Result(ordinary_user, shutil.copytree(result.path, ordinary_user.directory / "copy"))
    (copy.path / "result.db").chmod(0o444)
    copy.path.chmod(0o555)
    assert (copy.folded(), copy.report(*by_line)["rows"]) == before
    copy.path.chmod(0o755)


def test_a_result_needs_no_file_locks(sepia):
    result = sepia.under(WORKLOADS / "deny-locks").start("sh", "-c", f"'{SHARES}' 1.5; cat", stdin=subprocess.PIPE)
    result.wait_for_samples(50)
    assert result.summary()["samples"] >= 50
    result.process.stdin.close()
    assert result.process.wait(TIMEOUT) == 0
    assert_sixty_percent(result)
    assert [path.name for path in result.path.iterdir()] == ["result.db"]


def test_the_views_agree_with_the_reports(sepia):
    result = sepia.collect(SHARES, 0.3)
    samples = result.summary()["samples"]
    for view, column in (("hotspots", "self_samples"), ("by_module", "samples"), ("by_thread", "samples")):
        assert result.query(f"SELECT sum({column}) FROM {view}") == [(samples,)]
    assert result.query("SELECT function FROM hotspots LIMIT 1") == [("sixty",)]


def test_results_are_numbered_and_the_newest_is_the_default(sepia):
    sepia.run("collect", "hotspots", "--", "true")
    sepia.run("collect", "hotspots", "--", SHARES, 0.1)
    assert sorted(path.name for path in sepia.directory.iterdir()) == ["r000hs", "r001hs"]
    assert "sixty" in sepia.run("report", "hotspots").stdout


@pytest.mark.parametrize("arguments, status, words", [
    ("hotspots -- ./absent", 127, "no such file"),
    ("hotspots -- absent-command", 127, "command not found"),
    ("hotspots -- runnable", 127, "write ./runnable"),
    ("hotspots -- ./no-interpreter", 127, "interpreter"),
    ("hotspots -- ./plain-file", 126, "chmod +x"),
    ("hotspots -- /tmp", 126, "directory"),
    ("hotspot -- true", 125, "Did you mean 'hotspots'"),
    ("hotspots --stack full -- true", 125, "Did you mean '--stacks'"),
    ("hotspots --stacks dwarf -- true", 125, "full, fp, none"),
    ("hotspots -F 0 -- true", 125, "from 1 to"),
    ("hotspots -e cycles -- true", 125, "collect events"),
    ("hotspots true", 125, "put -- before"),
    ("hotspots", 125, "name a command"),
    ("hotspots -r /proc/nowhere -- true", 125, "-r DIR"),
    ("hotspots -r plain-file -- true", 125, "already exists"),
])
def test_a_mistake_gets_one_message_with_the_fix_and_leaves_nothing(sepia, arguments, status, words):
    files = {"plain-file": ("", 0o644), "runnable": ("", 0o755), "no-interpreter": ("#!/absent\n", 0o755)}
    for name, (text, mode) in files.items():
        (sepia.directory / name).write_text(text)
        (sepia.directory / name).chmod(mode)
    process = sepia.run("collect", *arguments.split(), status=status)
    assert words in process.stderr and process.stderr.count("\n") == 1, process.stderr
    assert {path.name for path in sepia.directory.iterdir()} == set(files)


def test_an_existing_result_is_kept_and_the_target_not_run(sepia):
    database = sepia.collect("true").path / "result.db"
    before = database.read_bytes()
    assert "never overwritten" in sepia.collect("touch", "ran", status=125).process.stderr
    assert database.read_bytes() == before and not (sepia.directory / "ran").exists()


def test_a_denied_perf_event_open_is_explained(sepia):
    process = sepia.under(WORKLOADS / "deny-perf").run(
        "collect", "hotspots", "--backend", "perf", "--", "touch", "ran", status=125)
    assert "seccomp" in process.stderr
    assert list(sepia.directory.iterdir()) == []


def test_a_damaged_elf_file_costs_only_its_names(sepia):
    program = sepia.copy_workload(SHARES.name)
    image = bytearray(program.read_bytes())
    section_headers = int.from_bytes(image[0x28:0x30], "little")
    image[section_headers:] = b"\xff" * (len(image) - section_headers)
    program.write_bytes(image)
    result = sepia.collect("sh", "-c", f"'{program}' 0.3; '{WORKLOADS}/stacks-bfd' large")
    stacks = result.stacks()
    assert stacks.count(rf"(?:[^;]+;)+{program.name}\+0x\w+") == result.about_ms(300), stacks
    assert stacks.count(f"{MAIN};large_frame;burn") == result.about_ms(300), stacks
