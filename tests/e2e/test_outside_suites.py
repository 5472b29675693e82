"""CPython's and Go's own tests of signals, threads and processes come out under each backend as they do alone."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = [pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="slow: set SEPIA_SLOW_TESTS=1"),
              pytest.mark.timeout(3600)]

SUITES = ["test_signal", "test_threading", "test_subprocess", "test_os", "os/signal", "runtime"]


def python_suite(name):
    if subprocess.run(["/usr/bin/python3", "-c", f"import test.{name}"], capture_output=True).returncode != 0:
        pytest.skip("CPython's tests are not installed: on Debian 12, libpython3.11-testsuite")
    return ["/usr/bin/python3", "-B", "-m", "test", "--junit-xml", "outcomes.xml", name], None


def go_suite(name, directory):
    if not shutil.which("go"):
        pytest.skip("there is no go here")
    subprocess.run(["go", "test", "-vet=off", "-c", "-o", directory / "suite", name], check=True)
    root = subprocess.check_output(["go", "env", "GOROOT"], text=True).strip()
    return [directory / "suite", "-test.short", "-test.v"], Path(root) / "src" / name


def outcomes(command, directory):
    printed = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                             errors="replace", start_new_session=True)
    found = {name: outcome for outcome, name in re.findall(r"--- (PASS|FAIL|SKIP): (\S+)", printed.stdout)}
    if (report := directory / "outcomes.xml").exists():
        found = {case.get("name"): [part.tag for part in case if not part.tag.startswith("system-")]
                 for case in ElementTree.parse(report).iter("testcase")}
        report.unlink()
    assert len(found) > 10, printed.stdout[-2000:] + printed.stderr[-2000:]
    return {**found, "exit status": printed.returncode}


@pytest.fixture(scope="module", params=SUITES)
def suite(request, tmp_path_factory):
    """Its command, where that runs, and its outcomes alone."""
    directory = tmp_path_factory.mktemp("suite")
    command, sources = python_suite(request.param) if request.param.startswith("test_") else go_suite(
        request.param, directory)
    return command, sources or directory, outcomes(command, sources or directory)


@pytest.mark.parametrize("backend, mechanism",
                         [("timer", "auto"), ("timer", "agent"), ("perf", ""), ("bpf", ""), ("driver", "")],
                         ids=["timer", "agent", "perf", "bpf", "driver"])
def test_the_outcomes_are_the_same_as_alone(sepia, suite, backend, mechanism):
    def collect(result, *command):
        return sepia.under("env", f"SEPIA_TIMER={mechanism}").command(
            "collect", "hotspots", "-q", "--backend", backend, "-r", sepia.directory / result, "--", *command)

    tried = subprocess.run(collect("trial", "true"), capture_output=True, text=True)
    if tried.returncode != 0 and backend != "timer":
        pytest.skip(tried.stderr)
    command, directory, alone = suite
    assert outcomes(collect("result", *command), directory) == alone
