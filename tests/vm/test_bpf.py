"""The BPF programs before older verifiers, and in the NMI of a PMU."""

import json
import re

import pytest

import chance
from guest import Machine, in_guest
from test_machine_pmu import HYBRID, SKYLAKE

START = """
PATH=$PWD/build/bin:$PWD/build/tests/workloads:$PATH
cd "$(mktemp -d)"
# Reading libc's debug files and the kernel's symbols would take most of the emulator's time.
mkdir -p /usr/lib/debug; mount -t tmpfs none /usr/lib/debug
sysctl -q kernel.kptr_restrict=2 kernel.perf_cpu_time_max_percent=0
trap 'umount /usr/lib/debug; sysctl -q kernel.kptr_restrict=0 kernel.perf_cpu_time_max_percent=25' EXIT
"""


def weight_of(folded, frames):
    return sum(int(line.split()[-1]) for line in folded.splitlines() if frames in line)


@in_guest(START + """
# The CPUs share one clock, which would charge the target for what the collector does on another.
taskset -c $(($(nproc) - 1)) collect hotspots -q -F 500 --backend bpf -r result -- deep-stacks deep-thread 0.3 100
sepia report summary -r result --format json >"$CASE_FILES/summary"
sepia export folded -r result
""", on=[SKYLAKE, HYBRID])
def test_cycles_are_sampled_with_a_stack_that_perf_cannot_copy(guest):
    """These are Linux 6.1 and 6.12, and their clocks count instructions."""
    whole = weight_of(guest.output, ";deep" + ";descend" * 100 + ";at_bottom;burn")
    assert whole == weight_of(guest.output, ";burn") == chance.cpu_time(0.3, 1 / 500, 0) * 500
    assert json.loads((guest.files / "summary").read_text())["event"] == "cycles"
    assert guest.kernel_complaints == []


@in_guest(START + """
taskset -c $(($(nproc) - 1)) collect hotspots -q -F 500 -r result -- python3 -I -S -c '
def key(_):
    for _ in range(400_000): pass
sorted([1], key=key)'
sepia report summary -r result --format json >"$CASE_FILES/summary"
sepia export folded -r result --frames script
""", on=[SKYLAKE, HYBRID])
def test_pythons_frames_are_read_in_an_nmi(guest):
    summary = json.loads((guest.files / "summary").read_text())
    assert (summary["backend"], summary["event"]) == ("bpf", "cycles")
    assert weight_of(guest.output, ";<module>;key") == weight_of(guest.output, ";key") > 0
    assert guest.kernel_complaints == []


# In a cgroup and a pid namespace, so that the verifier meets all of the programs' code.
@in_guest(START + """
mkdir groups && mount -t cgroup2 none groups
echo +pids >groups/cgroup.subtree_control
mkdir -p groups/service/inner
unshare --pid --fork --mount-proc collect threading -q -F 100 --backend bpf --cgroup groups/service -r cgroup -- \
    sh -c 'sleep 0.2; echo $$ >groups/service/inner/cgroup.procs; exec waits known' >/dev/null
rmdir groups/service/inner groups/service
umount groups
collect threading -q -F 100 --backend bpf -r launched -- sh -c 'waits known; true' >/dev/null
for result in cgroup launched; do
    sepia export folded -r $result --weight wait --filter 'waker=*interrupt*' >"$CASE_FILES/$result-interrupt"
    sepia export folded -r $result --weight wait --filter 'waker=waits*' >"$CASE_FILES/$result-thread"
done
""", on=[SKYLAKE, HYBRID])
def test_waits_have_their_stacks_and_wakers(guest):
    assert guest.status == 0 and guest.kernel_complaints == []
    for result in ("cgroup", "launched"):
        for function, waker, least in ((";main;nap_300_ms;", "interrupt", 0.29), (";want_lock;", "thread", 0.55),
                                       (";read_pipe;", "thread", 0.35)):
            assert weight_of((guest.files / f"{result}-{waker}").read_text(), function) > least * 1e6


@in_guest(START + """
SEPIA_AUTOLOAD=0 collect threading -q -F 50 -r result --end-command -- sleep 600 &
# The emulator may take any time over its first look at the thread.
until sepia export folded -r result --weight wait 2>/dev/null |
    awk '/nanosleep/ { seen += $NF } END { exit seen < 3e5 }'
do kill -0 $!; sleep 0.5; done
sepia control stop -r result >&2
wait
sepia report summary -r result --format json
""", on=[Machine("5.10", "intel"), Machine("newest", "amd")])
def test_the_newest_kernel_runs_the_programs_and_the_oldest_says_why_not(guest, machine):
    summary = json.loads(guest.output)
    assert summary["blocked_seen_seconds"] > 0.25 and guest.kernel_complaints == []
    if machine.kernel == "newest":
        assert summary["backend"] == "bpf"
    else:
        assert summary["backend"] == "perf"
        assert re.search(r"bpf: Linux 5\.10\.\d+ is too old", summary["backend_reason"])


@pytest.mark.slow
@in_guest(START + """
cp -r "$(dirname "$(command -v sepia)")"/../{bin,lib} . && chmod -R a+rwX .
capable="setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon"
was=$(sysctl -n kernel.perf_event_paranoid)
for level in 3 2; do
    sysctl -q kernel.perf_event_paranoid=$level
    $capable bin/sepia doctor --format json >"$CASE_FILES/$level"
done
sysctl -q kernel.perf_event_paranoid=$was
""", on=Machine(pmu="none"))
def test_at_debians_paranoid_level_the_doctor_asks_for_cap_sys_admin(guest):
    at_3, at_2 = (json.loads((guest.files / level).read_text()) for level in "32")
    assert at_2["auto"] == "bpf"
    assert not at_3["rows"][1]["works"] and "CAP_SYS_ADMIN" in at_3["rows"][1]["fix"]


@in_guest(START + """
sepia doctor --format json >"$CASE_FILES/mounted"
unshare --mount sh -c 'umount /sys/kernel/security; sepia doctor --format json' >"$CASE_FILES/unmounted"
""", on=Machine(pmu="none", append="lockdown=confidentiality"))
def test_under_lockdown_auto_goes_on_and_the_doctor_says_why(guest):
    """Where the state of lockdown cannot be read, it is the verifier that refuses."""
    for name, reason in (("unmounted", "verifier refuses its programs"), ("mounted", "locked down")):
        doctor = json.loads((guest.files / name).read_text())
        assert reason in doctor["rows"][1]["reason"] and doctor["auto"] == "perf"


@pytest.mark.slow
@in_guest(START + """
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/limited
echo 2000 100000 >/sys/fs/cgroup/limited/cpu.max
cat >job <<'END'
echo $$ >/sys/fs/cgroup/limited/cgroup.procs
/bin/true short-lived
while read ran waited turns </proc/$$/schedstat && [ $waited -lt 3000000000 ]; do :; done
END
collect hotspots -q -F 100 --backend bpf -r result -- sh job
grep throttled_usec /sys/fs/cgroup/limited/cpu.stat >"$CASE_FILES/stat"
rmdir /sys/fs/cgroup/limited
echo -cpu >/sys/fs/cgroup/cgroup.subtree_control
sepia report processes -r result --format json >"$CASE_FILES/processes"
sepia report summary -r result --format json
""", on=SKYLAKE)
def test_a_throttled_job_is_called_starved_and_has_every_argument(guest):
    summary = json.loads(guest.output)
    throttled = int((guest.files / "stat").read_text().split()[1]) / 1e6
    # The limit is found only at the first reading after the job has moved.
    assert throttled / 4 < summary["cgroup_throttled_seconds"] <= throttled
    assert 2.9 <= summary["cpu_wait_seconds"] <= summary["elapsed_seconds"]
    assert "starved of a CPU" in str(summary["warnings"]) and "cgroup was throttled" in str(summary["warnings"])
    rows = json.loads((guest.files / "processes").read_text())["rows"]
    assert {row["command"] for row in rows} == {"sh job", "/bin/true short-lived"}
