"""The perf backend where there is a PMU: it samples cycles on each core type, and turns them into CPU time."""

import json

import chance
from guest import UNTHROTTLED, in_guest
from test_machine_pmu import HYBRID, SKYLAKE

SECONDS = 0.6
RATE = 2000
ON_EACH_CPU = f"""
PATH=$PWD/build/bin:$PWD/build/tests/workloads:$PATH
cd "$(mktemp -d)"
# The CPUs share one clock, which would charge the target for what the collector does on another.
collect hotspots -q -F {RATE} --backend perf -r result -- sh -c 'for cpu in $(seq 0 $(($(nproc) - 1))); do
    taskset -apc $cpu $PPID >&2; taskset -c $cpu shares-bfd-static {SECONDS}; done'
sepia report summary -r result --format json >"$CASE_FILES/summary"
sepia report hotspots -r result --group-by cpu --filter process=shares-bfd-stat --format json >"$CASE_FILES/cpus"
sepia export folded -r result
"""


@in_guest(UNTHROTTLED + ON_EACH_CPU, on=[SKYLAKE, HYBRID])
def test_cycles_give_the_right_shares_and_times_on_every_cpu(guest, machine):
    """These machines' clocks count instructions, so the host's speed plays no part."""
    def weight_of(frames):
        return sum(int(line.split()[-1]) for line in guest.output.splitlines() if frames in line)

    assert weight_of(";main;call_sixty;sixty") / weight_of(";main;call_") == chance.share(0.6, weight_of(";main;call_"))
    summary, cpus = (json.loads((guest.files / name).read_text()) for name in ("summary", "cpus"))
    assert summary["event"] == "cycles" and summary["complete_stacks"] == chance.at_least(0.99, summary["samples"])
    assert summary["sampled_seconds"] == chance.cpu_time(summary["cpu_seconds"], 1 / RATE, 0, machine.cpus)
    assert [row["self_seconds"] for row in cpus["rows"]] == [chance.cpu_time(SECONDS, 1 / RATE, 0)] * machine.cpus
