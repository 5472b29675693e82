"""The `guest` fixture: the outcome of the script that guest.in_guest gave a test."""

import inspect
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from guest import EVERYDAY_MACHINES, Boots, Case
from script_copies import copy_checkout


def pytest_configure(config):
    config.addinivalue_line("markers", "guest(script, timeout): runs a script in the test machine")
    config.addinivalue_line("markers", "slow: runs only with SEPIA_SLOW_TESTS=1")


def is_slow(test):
    if test.get_closest_marker("guest") and test.callspec.params["machine"] not in EVERYDAY_MACHINES:
        return True
    return test.get_closest_marker("slow") is not None


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("SEPIA_SLOW_TESTS"):
        config.hook.pytest_deselected(items=[test for test in items if is_slow(test)])
        items[:] = [test for test in items if not is_slow(test)]


def case_of(test, request):
    options = test.get_closest_marker("guest").kwargs
    script = options["script"]
    if callable(script):
        given = test.callspec.params
        script = script(**{name: given[name] if name in given else request.getfixturevalue(name)
                           for name in inspect.signature(script).parameters})
    return Case(script, options["timeout"])


def will_run(test):
    conditions = [mark.args[0] for mark in test.iter_markers("skipif")]
    return test.get_closest_marker("guest") and not test.get_closest_marker("skip") and not any(conditions)


# A fixture that a guest's script takes must be here: the first test of any file asks for them all.
@pytest.fixture(scope="session")
def checkout_for_guest(tmp_path_factory):
    """Its `collect` only opens the device."""
    checkout = copy_checkout(tmp_path_factory.mktemp("checkout"))
    (checkout / "build/bin").mkdir()
    (checkout / "build/bin/collect").write_text('#!/bin/sh\nexec 3<>/dev/sepia && echo "opened for $*"\n')
    (checkout / "build/bin/collect").chmod(0o755)
    return checkout


@pytest.fixture(scope="session")
def guest_runs(request, tmp_path_factory):
    """Starts the boots for all selected tests. Maps a test to its case and its machine's future results."""
    if not shutil.which("apt-get") or os.uname().machine != "x86_64":
        pytest.skip("the test machine needs an x86-64 host with apt")
    runs, cases, wanted = {}, {}, {}
    for test in filter(will_run, request.session.items):
        try:
            cases[test] = case_of(test, request)
        except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
            runs[test] = error  # It belongs to that test alone.
        else:
            wanted.setdefault(test.callspec.params["machine"], {})[cases[test]] = None

    boots = [Boots(machine, list(some), tmp_path_factory.mktemp("guest")) for machine, some in wanted.items()]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", min(4, len(os.sched_getaffinity(0)))))) as pool:
        futures = {boot.machine: pool.submit(boot.run) for boot in boots}
        yield runs | {test: (case, futures[test.callspec.params["machine"]]) for test, case in cases.items()}
        for boot in boots:
            boot.stop()


@pytest.fixture
def guest(request, guest_runs, machine):
    run = guest_runs[request.node]
    if isinstance(run, BaseException):
        raise run
    case, results = run
    outcome = results.result()[case]
    if isinstance(outcome, str):
        pytest.fail(f"On {machine}: {outcome}", pytrace=False)
    # pytest shows these when the test fails.
    print(outcome.stdout[-8000:])
    print(outcome.stderr[-8000:], "--- kernel", outcome.kernel_log[-8000:], sep="\n", file=sys.stderr)
    return outcome
