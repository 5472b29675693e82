"""Copies of the driver's scripts as users have them: a checkout, an installation and a DKMS package."""

import functools
import shutil
import subprocess
from pathlib import Path

from guest import ROOT, kernel_headers

SCRIPTS = ["build-driver", "insmod-sep", "insmod-sep3", "rmmod-sep", "boot-script"]
DRIVERLESS = "Sepia still works without the driver"


def run(*command, **options) -> subprocess.CompletedProcess:
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)


def succeed(*command, **options) -> str:
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def release(kernel: str = "6.1") -> str:
    return kernel_headers(kernel).name.removeprefix("linux-headers-")


@functools.cache
def module(kernel: str = "6.1") -> Path:
    succeed(ROOT / "build-driver", f"--kernel-src-dir={kernel_headers(kernel)}", cwd="/")
    return ROOT / "build" / "driver" / release(kernel) / "sepia.ko"


def copy_checkout(directory: Path) -> Path:
    """What the scripts need of a checkout, with the module built, under an awkward name."""
    checkout = directory / "Sepia's checkout"
    for name in ["scripts", "driver", "packaging", module().parent.relative_to(ROOT)]:
        shutil.copytree(ROOT / name, checkout / name, symlinks=True)
    for name in ["CMakeLists.txt", "Makefile.kbuild", *SCRIPTS]:
        shutil.copy(ROOT / name, checkout, follow_symlinks=False)
    return checkout


def install(directory: Path) -> Path:
    """Installs with the project's own rules, but without its C++."""
    prefix = directory / "my prefix"
    (directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(sepia VERSION 9.8.7 LANGUAGES NONE)\n"
        "set(CMAKE_INSTALL_LIBDIR lib)\ninclude(GNUInstallDirs)\n"
        f"include([[{ROOT}/packaging/install-driver.cmake]])\n")
    succeed("cmake", "-S", directory, "-B", directory / "build")
    succeed("cmake", "--install", directory / "build", "--prefix", prefix)
    return prefix


def make_that_copies(directory: Path) -> Path:
    """A directory whose `make` hands over the host's module: compiling under emulation takes minutes."""
    shutil.copy(module(), directory)
    (directory / "make").write_text(
        '#!/bin/bash\nset -e\n[[ $* != *clean* ]] || exit 0\n'
        'for word; do [[ $word != M=* ]] || cd "${word#M=}"; done\n'
        '[[ -f Kbuild && -f driver/compat.h ]]\ncp "${0%/*}/sepia.ko" .\n')
    (directory / "make").chmod(0o755)
    return directory
