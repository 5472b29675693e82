"""Builds what the driver's tests need, on the host."""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from guest import ROOT, Machine, kernel_headers

BUILD = ROOT / "build"
JOBS = str(len(os.sched_getaffinity(0)))

MAIN = [Machine("6.1", "intel"), Machine("6.12", "intel"), Machine("6.12", "amd")]
KERNELS = ["5.10", "6.1", "6.12", "newest"]
EVERY_KERNEL = [Machine(kernel, pmu) for kernel in KERNELS for pmu in ("intel", "amd")]
OLDEST, NEWEST = Machine("5.10", "intel"), Machine("newest", "amd")
REAL_TIME = Machine("6.12-rt", "intel")
# Where the answer depends on time, the guest's clock must not see the host's load.
STEADY = [Machine("6.1", "intel", cpus=1, icount=True), Machine("6.12", "amd", cpus=1, icount=True)]


def on_every_kernel(*others: Machine):
    """Gives a test its machines. Those between the oldest kernel and the newest are left to SEPIA_SLOW_TESTS."""
    return pytest.mark.parametrize("machine", [
        pytest.param(machine, id=str(machine), marks=[] if machine in (OLDEST, NEWEST) else [pytest.mark.slow])
        for machine in [*EVERY_KERNEL, *others]])


@dataclass(frozen=True)
class Module:
    path: Path
    messages: str  # from the compiler at W=1, and from sparse


def build_module(checkout: Path, headers: Path, sparse: bool, kept: Path) -> None:
    """Builds in a temporary directory, since kbuild cannot work where a path has spaces."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(checkout / "driver", f"{scratch}/driver")
        shutil.copy(checkout / "Makefile.kbuild", f"{scratch}/Kbuild")
        make = subprocess.run(["make", "-s", "-j", JOBS, "-C", headers, f"M={scratch}", "W=1", f"C={sparse:d}",
                               "CONFIG_DEBUG_INFO_BTF_MODULES=", "KCFLAGS=-g0", "modules"],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert make.returncode == 0, make.stdout
        shutil.rmtree(kept.parent, ignore_errors=True)
        kept.mkdir(parents=True)
        (kept / "messages").write_text(make.stdout)
        shutil.copy(f"{scratch}/sepia.ko", kept)


@functools.cache
def module_of(checkout: Path, kernel: str, place: Path) -> Module:
    headers = kernel_headers(kernel)
    sources = [*sorted((checkout / "driver").glob("*.[ch]")), checkout / "Makefile.kbuild", Path(__file__)]
    digest = hashlib.sha256(b"".join([bytes(headers), *map(Path.read_bytes, sources)])).hexdigest()
    kept = place / kernel / digest[:16]
    if not (kept / "sepia.ko").exists():
        # The newest kernel's headers need a newer sparse than Debian 12's.
        build_module(checkout, headers, not kernel.startswith("newest"), kept)
    return Module(kept / "sepia.ko", (kept / "messages").read_text())


def module(kernel: str) -> Module:
    return module_of(ROOT, kernel, BUILD / "tests/driver")


@functools.cache
def targets(*names: str) -> Path:
    if not (BUILD / "tests/driver/CMakeFiles").exists():
        subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DSEPIA_TESTS=ON"], check=True)
    subprocess.run(["ninja", "-C", BUILD, "-j", JOBS, *names], check=True)
    return BUILD
