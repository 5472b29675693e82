"""The interpreters that the tests profile: the system's, and with SEPIA_SLOW_TESTS=1 each of conda-forge's."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from sepia_cli import ROOT

PROGRAMS = ROOT / "tests" / "python"
SYSTEM = "/usr/bin/python3"
# Where any user can run them. A "t" is a free-threaded build.
CONDA = Path(os.environ.get("SEPIA_TEST_PYTHONS", Path(tempfile.gettempdir(), f"sepia-pythons-{os.geteuid()}")))
CONDA_VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
PYTHONS = ["system", *(CONDA_VERSIONS if os.environ.get("SEPIA_SLOW_TESTS") else [])]


def interpreter(name):
    if name == "system":
        return SYSTEM
    prefix = CONDA / f"py{name}"
    if not (prefix / "bin" / "python3").exists():
        if not shutil.which("micromamba"):
            pytest.skip("there is no micromamba on PATH")
        packages = [f"python={name.rstrip('t')}", *(["python-freethreading"] if name.endswith("t") else [])]
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--override-channels",
                        "--channel", "conda-forge", *packages], check=True)
    return str(prefix / "bin" / "python3")


@cache
def ask(python, expression):
    command = [python, "-c", f"import sys, sysconfig; print({expression})"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def qualified(python, name):
    """A method's name has its class from 3.11."""
    return name if int(ask(python, "sys.version_info.minor")) >= 11 else name.split(".")[-1]


def assert_turns_are_kept(stacks):
    """Of turns.py."""
    pairs = {(function, callee) for stack in stacks for function in ("divides", "adds")
             for callee in ("crc32", "adler32") if f";{function};" in stack and callee in stack}
    assert pairs == {("divides", "crc32"), ("adds", "adler32")}


def line_of(program, text):
    return 1 + next(index for index, line in enumerate((PROGRAMS / program).read_text().splitlines()) if text in line)
