"""Fixtures for the tests that run the built programs. SEPIA_TEST_BACKEND names the backend; default perf."""

import shutil
import tempfile
from pathlib import Path

import pytest

from sepia_cli import BIN, Sepia, why_sampling_is_impossible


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
