"""scripts/vm, the guest that it gives, and the harness that shares its boots."""

import re
import shutil
import subprocess

import pytest

from driver_builds import NEWEST, OLDEST
from guest import ROOT, VM, Boots, Case, Machine, in_guest
from machine_workloads import workload

# Quick to emulate. Other tests use it too, so its snapshot is at hand.
QUICK = Machine(cpus=1, append="mitigations=off")
needs_apt = pytest.mark.skipif(not shutil.which("apt-get"), reason="the test machine's parts come by apt")


def vm(*words, script=VM, cwd=ROOT):
    return subprocess.run([script, *words], cwd=cwd, capture_output=True, timeout=1800)


@in_guest("echo out; echo err >&2; echo '<4>from the case' >/dev/kmsg; echo kept >$CASE_FILES/note; exit 7")
def test_a_case_gets_its_own_streams_status_log_and_files(guest):
    assert (guest.stdout, guest.stderr, guest.status) == ("out\n", "err\n", 7)
    assert guest.kernel_log.count("from the case") == 1 and "Linux version" not in guest.kernel_log
    assert (guest.files / "note").read_text() == "kept\n"


@in_guest("cd /proc/sys/kernel; cat perf_event_paranoid nmi_watchdog; unshare -Ur id -u", on=QUICK)
def test_has_debians_settings_and_user_namespaces(guest):
    assert guest.output.split() == ["3", "1", "0"]


@in_guest("pwd; echo guest | tee written-in-guest /etc/written /run/written /tmp/written")
def test_writes_do_not_reach_the_host(guest):
    assert guest.output.splitlines() == [str(ROOT), "guest"]
    assert not (ROOT / "written-in-guest").exists()


@in_guest("uname -r; readlink -e /lib/modules/$(uname -r)/build/Module.symvers",
          on=[Machine(cpus=1, icount=True), Machine(kernel="6.12", pmu="amd", cpus=1, icount=True), OLDEST, NEWEST])
def test_boots_the_kernel_asked_for_with_its_headers(guest, machine):
    release, symbols = guest.output.split()
    series = tuple(map(int, re.match(r"(\d+)\.(\d+)", release).groups()))
    assert series > (6, 12) if machine == NEWEST else machine.kernel == "%d.%d" % series
    assert release in symbols


@in_guest(lambda: workload("exchange_flags"))
def test_wide_exchanges_keep_the_flags_as_a_real_cpu_does(guest):
    carry, fixed, parity, zero, interrupts = 0x1, 0x2, 0x4, 0x40, 0x200
    assert guest.output.split() == [f"{carry | fixed | parity | zero | interrupts:x}"] * 4


@needs_apt
def test_words_bytes_and_status_come_through_from_a_checkout_with_an_awkward_path(tmp_path):
    checkout = tmp_path / "it's a, checkout"
    for name in ("scripts", "tests/vm/machine"):
        shutil.copytree(ROOT / name, checkout / name)
    words = ["", "two words", "it's", "$HOME", "a\nb"]
    script = r'printf "%s|" "$PWD" "$@"; printf "\0\r\377" >&2; exit 42'
    done = vm(*QUICK.options(), "--", "sh", "-c", script, "sh", *words, script=checkout / "scripts/vm",
              cwd=checkout)
    assert done.stdout.decode().split("|") == [str(checkout), *words, ""]
    assert done.stderr.endswith(b"\0\r\377") and done.returncode == 42


@needs_apt
def test_stops_at_the_timeout():
    done = vm(*QUICK.options(), "--timeout=1", "--", "sleep", "1000")
    assert done.returncode == 124 and b"stopped after 1 s" in done.stderr


@needs_apt
def test_a_case_that_crashes_or_hangs_the_machine_fails_alone(tmp_path):
    cases = [Case("echo c >/proc/sysrq-trigger", 300), Case("sleep 1000", 1), Case("echo fine", 300)]
    crash, hang, fine = map(Boots(QUICK, cases, tmp_path).run().get, cases)
    assert "The machine stopped" in crash and "Kernel panic" in crash
    assert "took over 1 s" in hang
    assert fine.output == "fine\n"


@needs_apt
def test_a_case_that_freezes_the_machine_is_stopped_by_the_host_in_its_own_time(tmp_path):
    freeze = "echo 0 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger"
    cases = [Case(freeze, 15), Case("echo fine", 100_000)]
    frozen, fine = map(Boots(QUICK, cases, tmp_path).run().get, cases)
    assert "The host stopped the machine" in frozen and "Kernel panic" in frozen
    assert fine.output == "fine\n"


@pytest.mark.parametrize("words, complaint", [
    ("--kernel 4.19 -- true", "takes 5.10, 6.1, 6.12 or newest"),
    ("--pmu arm -- true", "no PMU model 'arm'"),
    ("--cpus 0 -- true", "from 1 to 64"),
    ("--timeout soon -- true", "whole number"),
    ("--share /no/such -- true", "needs a directory"),
    ("--cpus", "needs a value"),
    ("--quick -- true", "unknown option --quick"),
    ("--icount", "no command"),
    ("--print-headers 6.1 huge", "plain, rt or cloud"),
])
def test_bad_options_are_named(words, complaint):
    done = vm(*words.split())
    assert done.returncode == 125 and complaint in done.stderr.decode()
