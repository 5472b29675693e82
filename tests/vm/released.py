"""Builds the release that fixed driver ABI 2, from the checkout's own history."""

import functools
import shutil
import subprocess
from pathlib import Path

import pytest

import driver_builds
from guest import ROOT

COMMIT = "5663d0f"
PLACE = driver_builds.BUILD / "tests/released" / COMMIT


@functools.cache
def source() -> Path:
    """Skips the test where there is no such history, as in a shallow clone or an archive."""
    tree = PLACE / "source"
    if not tree.exists():
        archive = shutil.which("git") and subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if not archive or archive.returncode != 0:
            pytest.skip(f"git finds no commit {COMMIT} in this checkout; a full clone has it")
        partial = PLACE / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", partial], input=archive.stdout, check=True)
        partial.rename(tree)
    return tree


def module(kernel: str) -> Path:
    return driver_builds.module_of(source(), kernel, PLACE / "modules").path


@functools.cache
def collector() -> Path:
    """Takes minutes, even without optimisation."""
    build = PLACE / "build"
    subprocess.run(["cmake", "-S", source(), "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                    "-DSEPIA_TESTS=OFF"], check=True)
    subprocess.run(["ninja", "-C", build, "-j", driver_builds.JOBS, "sepia"], check=True)
    return build / "bin/sepia"


@functools.cache
def driver_cases() -> Path:
    """That release's own client of the ABI, which builds in seconds."""
    program = PLACE / "driver_cases"
    sources = [path for path in sorted(source().glob("tests/driver/*.c")) if path.stem not in ("plugin", "other_abi")]
    if not program.exists():
        subprocess.run(["gcc", "-D_GNU_SOURCE", "-O1", "-fno-inline", "-falign-functions=128",
                        "-fno-omit-frame-pointer", "-fno-stack-clash-protection", "-I", source(), *sources,
                        "-pthread", "-ldl", "-o", program], check=True)
    return program
