"""Fixtures for the tests that run the built programs. docs/testing.md has the variables that steer them."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import conda
from sepia_cli import BIN, WORKLOADS, Sepia, why_sampling_is_impossible


@pytest.fixture(scope="session")
def sanitizer_logs():
    """Where a sanitized Sepia writes its reports, whoever runs it and whatever becomes of its stderr and status."""
    with tempfile.TemporaryDirectory(prefix="sepia-sanitizers-") as logs, pytest.MonkeyPatch.context() as patch:
        os.chmod(logs, 0o777)
        # Beside AddressSanitizer, GCC's UndefinedBehaviorSanitizer writes only to stderr. Its abort is logged.
        patch.setenv("ASAN_OPTIONS", f"log_path={logs}/report:handle_abort=1")
        patch.setenv("UBSAN_OPTIONS", f"log_path={logs}/report:abort_on_error=1:print_stacktrace=1")
        yield Path(logs)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_logs):
    yield
    reports = ""
    for log in sanitizer_logs.iterdir():
        reports += log.read_text(errors="replace")
        log.unlink()
    if reports:
        pytest.fail(reports[:8000], pytrace=False)


@pytest.fixture
def directory():
    """A scratch directory that any user may write to."""
    path = Path(tempfile.mkdtemp(prefix="sepia-test-"))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def can_sample(sanitizer_logs):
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
def reading(tmp_path_factory):
    """The same as `lasting`, for results that are made and not collected."""
    return Sepia(tmp_path_factory.mktemp("made"))


@pytest.fixture(scope="session")
def chromium():
    import browser  # The test machine runs some of these tests, and has no use for Selenium.

    opened = browser.Browser(browser.start_chromium())
    yield opened
    opened.driver.quit()


@pytest.fixture(scope="session")
def firefox():
    import browser

    if not shutil.which("firefox-esr"):
        pytest.skip("firefox-esr is not installed")
    opened = browser.Browser(browser.start_firefox(conda.installed("geckodriver") / "bin/geckodriver"))
    yield opened
    opened.driver.quit()


@pytest.fixture(params=["chromium", "firefox"] if os.environ.get("SEPIA_SLOW_TESTS") else ["chromium"])
def browser(request):
    opened = request.getfixturevalue(request.param)
    yield opened
    assert opened.errors() == []
