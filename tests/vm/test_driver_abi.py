"""The module and the collector are upgraded apart, so each must work with the other as it was released."""

import json
import re
import shlex
import subprocess

import pytest

import driver_builds
import released
from guest import ROOT, Machine, in_guest
from test_driver_collect import KNOWN_SAMPLES, assert_known_samples, preamble

INTEL, AMD = Machine("6.1", "intel"), Machine("6.12", "amd")
SLOW = pytest.mark.slow


def released_facts():
    """Yields C expressions that were true of the released header."""
    text = re.sub(r"#.*", "", (ROOT / "tests/driver/released-abi-2.txt").read_text())
    structures, constants = text.strip().split("\n\n\n")
    for name, size, fields in re.findall(r"(\w+) (\d+):((?:\s+\w+=\S+)+)", structures):
        # A request says how long it is, so it may grow.
        yield f"sizeof(struct {name}) {'>=' if fields.startswith(' request=') else '=='} {size}"
        for field, offset, length in re.findall(r"(\w+)=(\d+)\+(\d+)", fields):
            yield f"offsetof(struct {name}, {field}) == {offset}"
            yield f"sizeof(((struct {name}*)0)->{field}) == {length}"
    for constant in constants.split():
        yield "SEPIA_" + constant.replace("=", " == ")


def test_the_header_keeps_the_released_layout_and_numbers():
    checks = [f'_Static_assert({fact}, "{fact}");' for fact in released_facts()]
    assert len(checks) > 250
    done = subprocess.run(["gcc", "-fsyntax-only", "-include", "stddef.h", "-include", ROOT / "driver/sepia_abi.h",
                           "-x", "c", "-"], input="\n".join(checks), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def mix(machine, old):
    """The known samples, then exact counts, then waits, with one half of the product from the release."""
    driver_builds.targets("tests/wait_workloads/all")
    if old == "module":
        swap = f"module={shlex.quote(str(released.module(machine.kernel)))}"
    else:
        swap = f"rm sepia; cp {shlex.quote(str(released.collector()))} sepia"
    return preamble(machine) + swap + KNOWN_SAMPLES + """
        member ./sepia collect events -q --backend driver -r counted --count -e instructions:u -- ./three_functions >&2
        sqlite3 counted/result.db 'select sum(value) from counts' >$CASE_FILES/count
        member ./sepia collect threading -q --backend driver -r waits -- sleep 0.3
        ./sepia report threading -r waits --format json >$CASE_FILES/waits"""


@pytest.mark.parametrize("old, machine", [
    pytest.param(old, machine, id=f"{old}-{machine}", marks=[] if (old, machine) == ("module", INTEL) else [SLOW])
    for old in ("module", "collector") for machine in (INTEL, AMD)])
@pytest.mark.guest(script=mix, timeout=300)
def test_a_released_half_works_with_the_present_other_half(guest, old):
    assert_known_samples(guest)
    assert int((guest.files / "count").read_text()) == pytest.approx(200_000_000, abs=500_000)
    assert max(wait["seconds"] for wait in json.loads((guest.files / "waits").read_text())["waits"]) > 0.27


@in_guest(lambda machine: f"""
    [[ -e /dev/cpu/0/msr ]] || modprobe msr allow_writes=on
    export SEPIA_MODULE={shlex.quote(str(driver_builds.module(machine.kernel).path))}
    for case in a_member_gets_the_known_samples_under_the_right_callers plain_counting_is_exact_and_includes_children
    do {shlex.quote(str(released.driver_cases()))} $case; done""", on=INTEL)
def test_the_released_client_of_the_abi_gets_its_known_answers(guest):
    assert guest.status == 0 and guest.kernel_complaints == []
