"""The collector on the driver: known answers, the choice of backend, and the stack tests."""

import json
import os
import re
import shlex
import subprocess

import pytest

import chance
import driver_builds
from driver_builds import MAIN, REAL_TIME, STEADY, on_every_kernel
from guest import ROOT, Machine, in_guest

INTEL, AMD = MAIN[0], MAIN[2]


def preamble(machine):
    """Shell functions for every script. Each leaves the guest as it found it."""
    build = driver_builds.targets("sepia", "driver_workload", "driver_other_abi")
    return f"""
        module={shlex.quote(str(driver_builds.module(machine.kernel).path))}
        build={shlex.quote(str(build))}
        installed=/lib/modules/$(uname -r)/extra/sepia.ko
        watchdog=/proc/sys/kernel/nmi_watchdog
        hide_symbols=/proc/sys/kernel/kptr_restrict
        cd "$(mktemp -d)"; chmod 777 .
        cp -n "$build"/{{bin/sepia,tests/driver/three_functions}} /run; ln -s /run/{{sepia,three_functions}} .
        # Reading libc's debug files and the kernel's symbols would take most of the emulator's time.
        mkdir -p /usr/lib/debug; mount -t tmpfs none /usr/lib/debug; echo 2 >$hide_symbols
        trap 'rmmod sepia 2>/dev/null || true; rm -f $installed; echo 1 >$watchdog || true
              umount /usr/lib/debug; echo 0 >$hide_symbols' EXIT
        brief='./sepia collect events -q -e instructions:u --period 1000000000'
        load() {{ insmod "$module"; chgrp 1600 /dev/sepia; chmod 660 /dev/sepia; echo 0 >$watchdog; }}
        member() {{ setpriv --reuid user --regid user --groups 1600 "$@"; }}
        summary() {{ ./sepia report summary --format json | tr -d '\\n'; echo; }}
        """


def script(text):
    return lambda machine: preamble(machine) + text


def summaries(guest):
    assert guest.kernel_complaints == []
    return [json.loads(line) for line in guest.output.splitlines()]


def folded_count(folded, pattern):
    return sum(int(count) for count in re.findall(rf"^{pattern} (\d+)$", folded, re.MULTILINE))


KNOWN_SAMPLES = """
    load
    test "$(cat /proc/sys/kernel/perf_event_paranoid)" = 3
    member ./sepia collect events -q -e instructions:u --period 100003 -- ./three_functions >&2
    summary; ./sepia export folded"""


def assert_known_samples(guest):
    summary, folded = guest.output.split("\n", 1)
    assert json.loads(summary)["backend"] == "driver" and json.loads(summary)["lost_samples"] == 0
    for function, samples in (("large", 1200), ("medium", 600), ("small", 200)):
        assert abs(folded_count(folded, f"three_functions;_start;.*;main;{function}") - samples) <= 5
    assert guest.kernel_complaints == []


@on_every_kernel(REAL_TIME)
@pytest.mark.guest(script=script(KNOWN_SAMPLES), timeout=300)
def test_a_member_gets_the_known_samples_under_the_right_callers(guest):
    assert_known_samples(guest)


@in_guest(script("""
    load
    member ./sepia collect hotspots -q -- dd if=/dev/zero of=/dev/null bs=64k count=20000
    summary; ./sepia export folded
    echo 0 >$hide_symbols
    ./sepia collect hotspots -q -- dd if=/dev/zero of=/dev/null bs=64k count=20000
    ./sepia export folded >$CASE_FILES/as-root"""), on=AMD, timeout=300)
def test_kernel_time_has_its_user_stack_and_only_root_sees_inside(guest):
    summary, folded = guest.output.split("\n", 1)
    assert json.loads(summary)["backend"] == "driver"
    assert json.loads(summary)["complete_stacks"] > 0.9  # The rest is exec and exit, which have no user stack.
    assert folded_count(folded, r"dd;_start;.*read;\[vmlinux\]") > 0.5 * folded_count(folded, ".*")
    as_root = (guest.files / "as-root").read_text()
    assert folded_count(as_root, "dd;_start;.*;do_syscall_64;.*read_zero.*") > 0.5 * folded_count(as_root, ".*")


@on_every_kernel(Machine("6.12", "intel-hybrid"))
@pytest.mark.guest(script=script("""
    load
    member ./sepia collect events -q --count -e instructions:u -- ./three_functions >&2
    sqlite3 r000ev/result.db 'select value from counts'"""), timeout=300)
def test_counts_are_exact(guest):
    assert sum(map(int, guest.output.split())) == pytest.approx(200_000_000, abs=500_000)


@in_guest(script("""
    load
    setpriv --reuid user --regid user --clear-groups sh -c 'while :; do :; done' & spinner=$!
    until grep -qx sh /proc/$spinner/comm; do :; done
    member ./sepia collect hotspots -q --pid $spinner --duration 1; summary
    ./sepia collect events -e cycles:u -q --stacks none --system-wide --duration 1; summary
    kill $spinner
    ./sepia collect hotspots -q --stacks none --system-wide --duration 3; summary
    member ./sepia collect hotspots -q --start-paused -- ./three_functions >&2; summary"""),
          on=AMD, timeout=300)
def test_attaching_system_wide_and_starting_paused(guest):
    attached, system_wide, idle, paused = found = summaries(guest)
    assert [summary["backend"] for summary in found] == ["driver"] * 4
    assert idle["sampled_seconds"] < 0.6 * idle["elapsed_seconds"] * AMD.cpus
    assert attached["samples"] > 20 and attached["complete_stacks"] == chance.at_least(0.99, attached["samples"])
    assert system_wide["samples"] > 20 and paused["samples"] == 0


FALLBACKS = {
    "not built": "$brief -- true",
    "not loaded": 'install -D "$module" $installed; SEPIA_AUTOLOAD=0 $brief -- true',
    "not in the group 1600": """load; sysctl -q kernel.perf_event_paranoid=2
        setpriv --reuid user --regid user --clear-groups $brief -- true
        sysctl -q kernel.perf_event_paranoid=3""",
    "the NMI watchdog holds it": 'insmod "$module"; SEPIA_AUTOLOAD=0 $brief -- true',
    "a program that uses perf_event_open holds it":
        "load; ./sepia collect events --backend perf -r outer --count -e cycles -q -- "
        "$brief -- true; rm -r outer",
    r"sepia \(pid \d+, user root\) is already sampling":
        "load; $brief -r outer -- ./sepia collect hotspots -q -F 1 -- true; rm -r outer",
    "only the kernel can count page-faults":
        "load; ./sepia collect events -e page-faults:u --period 1000000 -q -- true",
}


@pytest.mark.parametrize("reason", FALLBACKS)
@in_guest(lambda machine, reason: preamble(machine) + FALLBACKS[reason] + "\nsummary")
def test_auto_falls_back_and_says_why(guest, reason):
    [summary] = summaries(guest)
    assert summary["backend"] in ("bpf", "perf") and re.search(f"driver: .*{reason}", summary["backend_reason"])


@in_guest(script("./sepia collect hotspots -q -F 1 -- true; summary"), on=Machine(pmu="none"))
def test_auto_says_that_there_is_no_pmu(guest):
    assert "driver: no PMU" in summaries(guest)[0]["backend_reason"]


REFUSALS = {
    "no precise sampling.*--backend perf": "-e cycles:p",
    "periods from 32 to": "-e instructions --period 1",
    "does not fit on this CPU's counters": "-e '{r01c4,r02c4,r04c4,r08c4,r10c4}'",
}


@pytest.mark.parametrize("words", REFUSALS)
@in_guest(lambda machine, words: preamble(machine) + f"""
    load; ./sepia collect events --backend driver {REFUSALS[words]} -- echo ran""")
def test_a_named_driver_refuses_with_the_reason_and_runs_nothing(guest, words):
    assert guest.status == 125 and guest.stdout == "" and re.search(words, guest.stderr)


@in_guest(script("""
    load; cp "$build/tests/driver/libdriver_other_abi.so" .
    LD_PRELOAD=./libdriver_other_abi.so $brief -- true
    summary"""))
def test_auto_falls_back_from_another_abi_version(guest):
    assert "the loaded driver has ABI version" in summaries(guest)[0]["backend_reason"]


@in_guest(script("""
    install -D "$module" $installed; depmod
    member $brief -- true 2>&1 | grep 'not loaded' >&2 || test ! -e /dev/sepia
    $brief -- cat $watchdog; summary; cat $watchdog
    $brief -- sh -c 'kill -KILL $PPID' || true
    until grep -q 1 $watchdog; do sleep 0.1; done"""))
def test_root_loads_an_installed_driver_and_the_watchdog_comes_back_even_after_a_kill(guest):
    during, summary, after = summaries(guest)
    assert (during, summary["backend"], after) == (0, "driver", 1)
    assert guest.stderr.count("loaded the installed driver") == 1
    assert guest.kernel_log.count("NMI watchdog: Enabled") == 2


@in_guest(script("""
    load
    RANDOM=3
    for round in $(seq 5); do
        setsid ./sepia collect hotspots -q --backend driver -- sh -c 'while :; do /bin/true; done' &
        until grep -qv '^0' /sys/module/sepia/refcnt; do sleep 0.01; done
        sleep 0.$((RANDOM % 10))
        kill -KILL $!; wait $! || true; kill -KILL -- -$! || true
    done
    until rmmod sepia; do sleep 0.1; done
    perf stat -x, -e instructions:u ./three_functions 2>&1 >/dev/null"""), on=[INTEL, AMD])
def test_a_collector_killed_at_random_moments_frees_the_pmu(guest):
    assert int(guest.output.split(",")[0]) == pytest.approx(200_000_000, abs=500_000)
    assert guest.kernel_complaints == []


@in_guest(script(f"""
    load
    sysctl -q kernel.perf_cpu_time_max_percent=0  # or perf throttles itself in the emulator
    {shlex.quote(str(ROOT))}/scripts/check-driver"""), on=STEADY[1], timeout=600)
def test_check_driver_agrees(guest):
    assert guest.output.count("  ok\n") == 7
    assert re.search(r"(?ms)^CPU .*family 25, model 17.*^Counters .*general 0x3f.*^Problems +none$", guest.output)


# How a program was linked is nothing to the driver, so one linker does. SEPIA_STACK_TESTS is another -k.
STACK_TESTS = os.environ.get("SEPIA_STACK_TESTS", "not (gold or lld or mold or nopie)")
if not os.environ.get("SEPIA_SLOW_TESTS") and "SEPIA_STACK_TESTS" not in os.environ:
    # Those that depend most on what the driver itself records: the stack's bytes, mappings, forks and execs.
    STACK_TESTS += " and (never_touched or beyond_the_copy or vdso or fork or exec or plugins or 32_bit)"


def stack_tests(machine):
    """Each of two machines takes about half."""
    driver_builds.targets("tests/workloads/all")
    half = "test_a_" if machine == STEADY[0] else "not test_a_"
    return preamble(machine) + f"""
        load; cd {shlex.quote(str(ROOT))}
        SEPIA_TEST_BACKEND=driver /usr/bin/python3 -m pytest -v --tb=short tests/e2e/test_stacks.py \\
            -k {shlex.quote(f"({half}) and ({STACK_TESTS})")}"""


@in_guest(stack_tests, on=STEADY, timeout=1800)
def test_the_stack_tests_pass_on_the_driver(guest):
    assert " passed" in guest.output and guest.kernel_complaints == []


def cgo_program(machine, tmp_path_factory):
    program = tmp_path_factory.mktemp("cgo") / "cgo"
    subprocess.run(["go", "build", "-o", program, ROOT / "tests/workloads/undescribed_code/calls_c.go"], check=True)
    return preamble(machine) + f"load; ./sepia collect hotspots -q --backend driver -- {program}; ./sepia export folded"


@pytest.mark.slow
@in_guest(cgo_program, on=STEADY[1], timeout=300)
def test_a_stack_leads_from_c_back_to_go(guest):
    in_c = folded_count(guest.output, ".*;burn")
    assert in_c > 50 and folded_count(guest.output, r"cgo;runtime\.goexit.*;main\.outer;main\.inner;.*;burn") == in_c


def with_waits(text):
    def make(machine):
        driver_builds.targets("tests/wait_workloads/all")
        return preamble(machine) + 'load; cp "$build"/tests/workloads/{waits,latency} .\n' + text
    return make


@in_guest(with_waits("""
    member ./sepia collect threading -q --backend driver -- ./waits known >$CASE_FILES/timed
    ./sepia report threading --format json"""), on=[*STEADY, Machine("5.10", "amd", cpus=1, icount=True)], timeout=300)
def test_a_member_gets_the_known_waits_and_their_wakers(guest):
    """These clocks count instructions. By the host's, the collector may take longer to start than a wait lasts."""
    waits = {
        row["site"].split(" < ")[1]: row
        for row in json.loads(guest.output)["waits"][::-1] if " < " in row["site"]}
    timed = dict(line.split() for line in (guest.files / "timed").read_text().splitlines())
    for function in ("nap_300_ms", "want_lock"):
        # What the workload timed includes waking up, which is slow in the emulator.
        assert waits[function]["seconds"] == chance.Between(0.8, 1.02) * float(timed[function])
    assert waits["nap_300_ms"]["seconds"] > 0.27 and waits["want_lock"]["seconds"] > 0.54
    assert waits["read_pipe"]["kind"] == "network or pipe"
    assert waits["want_lock"]["waker"].startswith("waits (tid") and guest.kernel_complaints == []


@pytest.mark.slow
@in_guest(with_waits("""
    member ./sepia collect threading -q -F 100 --backend driver -- \
        sh -c './latency reads 12 fifo; ./latency mutex' >/dev/null
    ./sepia report latency --format json --filter 'idle=*'"""), on=STEADY[0], timeout=300)
def test_a_holder_is_named_and_parked_threads_are_not_woken_by_an_exit(guest):
    longest = json.loads(guest.output)["longest"]
    lock, = (row for row in longest if row["target"] == "table_lock")
    assert "rebuild_table" in lock["holder_stack"] and guest.kernel_complaints == []
    assert {row["waker"] for row in longest if row["thread"] == "idler" and not row["estimated"]
            and row["function"] in ("await_work", "await_events")} == {"[not woken]"}


@in_guest(script("""
    load
    for rank in 0 1; do
        member env PMI_RANK=$rank PMI_SIZE=2 ./sepia collect events -q -r job -e instructions:u --period 100003 \
            --backend driver -- ./three_functions >&2 &
    done
    wait; ./sepia report ranks -r job --format json"""), on=AMD)
def test_two_ranks_collect_at_once(guest):
    rows = json.loads(guest.output)["rows"]
    assert [row["computing_count"] for row in rows] == pytest.approx([200_000_000] * 2, rel=0.01)
