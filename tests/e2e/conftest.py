"""Fixtures for the tests that run the built programs. SEPIA_TEST_BACKEND names the backend; default perf."""

import shutil
import tempfile
from pathlib import Path

import pytest

from sepia_cli import BIN, WORKLOADS, Sepia, why_sampling_is_impossible


@pytest.fixture
def directory():
    """A scratch directory that any user may write to."""
    path = Path(tempfile.mkdtemp(prefix="sepia-test-"))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def can_sample():
    assert (BIN / "sepia").exists(), "run scripts/test, which builds Sepia first"
    if reason := why_sampling_is_impossible():
        pytest.skip(reason)


@pytest.fixture
def sepia(directory, can_sample):
    return Sepia(directory)


@pytest.fixture
def ordinary_user(directory, can_sample):
    """The same as `sepia`, but never root."""
    return Sepia(directory).as_ordinary_user()


@pytest.fixture(scope="session")
def lasting(tmp_path_factory, can_sample):
    """The same as `sepia`, for results that several tests read."""
    return Sepia(tmp_path_factory.mktemp("lasting"))


@pytest.fixture(scope="session")
def shares(lasting):
    """Two seconds of the 60/30/10 program."""
    return lasting.collect(WORKLOADS / "shares-bfd-pie", 2, result="shares")


@pytest.fixture(scope="session")
def known_waits(lasting):
    return lasting.collect(WORKLOADS / "waits", "known", analysis="threading", result="known-waits")


@pytest.fixture(scope="session")
def chromium():
    from browser import Browser  # The test machine runs some of these tests, and has no use for Selenium.

    opened = Browser()
    yield opened
    opened.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.errors() == []
