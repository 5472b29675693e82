"""`report advice` on programs with one planted flaw each and on their mended twins, and `report roofline`."""

import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from planted_flaws import COUNTED, SAMPLED, SOURCE, findings
from sepia_cli import WORKLOADS

SECONDS = 0.15
SLOW = pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="set SEPIA_SLOW_TESTS=1")
pytestmark = pytest.mark.skipif(not {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split()),
                                reason="the tuned programs need AVX2 and FMA")


def profile(sepia, program, name, rounds=0):
    return sepia.collect(program, name, rounds or SECONDS, options=["-F", 2000], result=f"{Path(program).name}-{name}",
                         analysis="roofline" if rounds else "hotspots")


def place_of(row):
    return f"{Path(row['source_file']).name}:{row['source_line']}"


def assert_first(rows, flaw):
    assert rows and rows[0]["kind"] == flaw.kind, rows
    assert place_of(rows[0]) in flaw.lines


def assert_found_and_silent_on_twin(sepia, flaw, programs=WORKLOADS):
    flawed = profile(sepia, programs / f"flaws-{flaw.build}", flaw.name, flaw.rounds)
    if flaw.kind == "page-faults" and "vmlinux" not in str(flawed.report("hotspots", "--group-by", "module")):
        pytest.skip("the kernel cannot be sampled here")
    assert_first(findings(flawed.report("advice")), flaw)
    assert f"Advice: {flaw.kind}" in flawed.process.stderr
    twin = profile(sepia, programs / f"flaws-{flaw.twin_build}", flaw.twin, flaw.twin_rounds)
    # Whoever cannot sample the kernel is told so, whatever the program does there.
    assert [row for row in findings(twin.report("advice")) if row["kind"] != "kernel-time"] == []


@pytest.mark.parametrize("flaw", [*SAMPLED, *COUNTED[:2], pytest.param(COUNTED[2], marks=SLOW)], ids=str)
def test_a_planted_flaw_comes_first_and_its_twin_has_no_finding(sepia, flaw):
    assert_found_and_silent_on_twin(sepia, flaw)


def test_a_scalar_loop_that_cannot_be_vectorised_has_no_finding(sepia):
    assert findings(profile(sepia, WORKLOADS / "flaws-scalar", "filter").report("advice")) == []


def test_a_stripped_program_is_advised_after_it_is_gone(sepia):
    program = sepia.copy_workload("flaws-scalar")
    subprocess.run(["strip", program], check=True)
    result = profile(sepia, program, "axpy")
    program.unlink()
    assert [(row["kind"], row["source_line"]) for row in findings(result.report("advice"))] == [("scalar-loop", None)]


def test_an_ordinary_user_learns_of_tiny_calls_and_of_time_in_the_kernel(ordinary_user):
    program = ordinary_user.copy_workload("flaws-tuned")
    assert_first(findings(profile(ordinary_user, program, "receive").report("advice")), SAMPLED[-1])
    first = findings(profile(ordinary_user, program, "touch").report("advice"))[0]
    assert first["kind"] in ("kernel-time", "page-faults")


@pytest.fixture(scope="module")
def counted(lasting):
    return profile(lasting, WORKLOADS / "flaws-scalar", "axpy", 300_000)


def test_the_roofline_has_the_arithmetic_of_its_loop(counted):
    report = counted.report("roofline")
    loop = report["loops"][0]
    assert (loop["entries"], loop["iterations"], loop["vector_bits"]) == (300_000, 300_000 * 1024, 0)
    assert (loop["flops"], loop["bytes"]) == (2 * loop["iterations"], 12 * loop["iterations"])
    assert place_of(loop) in SAMPLED[0].lines
    assert {"scalar single", "vector double", "memory"} <= {roof["name"] for roof in report["roofs"]}


def test_a_dot_in_the_page_leads_to_its_source(counted, browser):
    browser.open(counted.write("report", "html"))
    assert "scalar-loop" in browser.text()
    browser.click_text("Roofline")
    browser.find("svg circle").click()
    browser.settle()
    assert "z[i] = a * x[i] + y[i]" in browser.text()


def test_the_chart_is_svg_and_other_reports_have_none(counted):
    chart = ElementTree.parse(counted.write("report", "roofline", "--format", "svg"))
    assert "axpy" in chart.find("{*}circle/{*}title").text
    refused = counted.sepia.run("report", "hotspots", "-r", counted.path, "--format", "svg", status=None)
    assert refused.returncode != 0 and "sepia export svg" in refused.stderr


@SLOW
@pytest.mark.skipif(not shutil.which("clang++"), reason="clang++ is not installed")
@pytest.mark.parametrize("flaw", SAMPLED, ids=str)
def test_the_same_holds_under_clang(sepia, built_by_clang, flaw):
    assert_found_and_silent_on_twin(sepia, flaw, built_by_clang)


@pytest.fixture(scope="module")
def built_by_clang(tmp_path_factory):
    programs = tmp_path_factory.mktemp("clang")
    for name, flags in (("plain", "-O0"), ("scalar", "-O2 -fno-vectorize -fno-slp-vectorize"), ("sse", "-O3"),
                        ("tuned", "-O3 -mavx2 -mfma -ffast-math")):
        subprocess.run(["clang++", "-std=c++20", "-g", *flags.split(), SOURCE, "-o", programs / f"flaws-{name}"],
                       check=True)
    return programs
