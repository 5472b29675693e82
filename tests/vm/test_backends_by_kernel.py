"""The backends that need no driver, on every kernel of the test machine."""

import json

import pytest

import chance
import driver_builds
from driver_builds import on_every_kernel
from test_driver_collect import folded_count, preamble


def with_perf(machine):
    return preamble(machine) + """
        ./sepia collect events -q --backend perf --count -e instructions:u -r counted -- ./three_functions >&2
        sqlite3 counted/result.db 'select sum(value) from counts'
        ./sepia collect events -q --backend perf -e instructions:u --period 5000011 -- ./three_functions >&2
        ./sepia export folded"""


@on_every_kernel()
@pytest.mark.guest(script=with_perf, timeout=300)
def test_perf_gives_the_known_count_and_samples(guest):
    """The period is long, so that Linux throttles nothing however slowly the machine runs."""
    count, folded = guest.output.split("\n", 1)
    assert int(count) == pytest.approx(200_000_000, abs=500_000)
    for function, samples in (("large", 24), ("medium", 12), ("small", 4)):
        # Each CPU has a period of its own under way.
        assert abs(folded_count(folded, f"three_functions;_start;.*;main;{function}") - samples) <= 3


def with_timer(machine, mechanism):
    driver_builds.targets("tests/workloads/all")
    return preamble(machine) + f"""
        SEPIA_TIMER={mechanism} "$build/bin/sepia" collect hotspots -q -F 100 --backend timer -- \\
            "$build/tests/workloads/stacks-bfd" large 0.5
        ./sepia export folded"""


@on_every_kernel()
@pytest.mark.parametrize("mechanism", ["agent", pytest.param("ptrace", marks=pytest.mark.slow)])
@pytest.mark.guest(script=with_timer, timeout=300)
def test_the_timer_finds_the_work_under_its_callers(guest, mechanism):
    """The emulator's pace decides how much else is sampled, so only the stacks that end in the work are judged."""
    in_work = folded_count(guest.output, ".*burn")
    assert in_work > 0
    assert folded_count(guest.output, ".*;_start;.*;main;large_frame;burn") / in_work == chance.at_least(0.99, in_work)


def with_waits(machine, backend):
    return preamble(machine) + f"""
        "$build/bin/sepia" collect threading -q -F 100 --backend {backend} -- sleep 1
        ./sepia report threading --format json"""


@on_every_kernel()
@pytest.mark.slow
@pytest.mark.parametrize("backend", ["perf", "timer"])
@pytest.mark.guest(script=with_waits, timeout=300)
def test_a_sleep_is_seen_as_one(guest, backend):
    assert sum(wait["seconds"] for wait in json.loads(guest.output)["waits"] if "nanosleep" in wait["site"]) > 0.5
