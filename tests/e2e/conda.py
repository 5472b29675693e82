"""Installs, for the slow tests, a program that Debian 12 does not have."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def installed(package, *options):
    """The directory that holds conda-forge's `package`."""
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sepia" / package.replace("=", "-")
    if not prefix.exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"there is no micromamba on PATH to install {package}")
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--override-channels",
                        "--channel", "conda-forge", *options, package], check=True)
    return prefix
