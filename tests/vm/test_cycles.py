"""The perf backend where there is a PMU: it samples cycles on each core type, and turns them into CPU time."""

import json

import pytest

from guest import Machine, in_guest

ON_EACH_CPU = """
PATH=$PWD/build/bin:$PWD/build/tests/workloads:$PATH
cd "$(mktemp -d)"
collect hotspots -q -F 200 --backend perf -r result -- \\
    sh -c 'taskset -c 0 shares-bfd-static 2; taskset -c 1 shares-bfd-static 2'
sepia report summary -r result --format json >"$CASE_FILES/summary"
sepia report hotspots -r result --group-by cpu --format json >"$CASE_FILES/cpus"
sepia export folded -r result
"""


@in_guest(ON_EACH_CPU, on=[Machine(), Machine(kernel="6.12", pmu="intel-hybrid")])
def test_cycles_give_the_right_shares_on_every_cpu(guest):
    def weight_of(frames):
        return sum(int(line.split()[-1]) for line in guest.output.splitlines() if frames in line)

    share = weight_of(";main;call_sixty;sixty") / weight_of(";main;call_")
    assert share == pytest.approx(0.6, abs=0.06)
    summary = json.loads((guest.files / "summary").read_text())
    assert summary["event"] == "cycles" and summary["complete_stacks"] > 0.95
    # An emulated clock runs as unevenly as the host lets it, so this only tells time from cycles.
    assert 0.2 < summary["sampled_seconds"] / summary["cpu_seconds"] < 2
    assert len(json.loads((guest.files / "cpus").read_text())["rows"]) == 2
