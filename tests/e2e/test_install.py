"""An installed copy, and one from the package, run outside the checkout."""

import subprocess

import pytest

from sepia_cli import ROOT, WORKLOADS


def install_with_cmake(directory):
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", directory / "a prefix"], check=True)
    return directory / "a prefix" / "bin"


def unpack_package(directory):
    subprocess.run(["cpack", "-G", "DEB", "-B", directory], cwd=ROOT / "build", check=True)
    (package,) = directory.glob("*.deb")
    depends = subprocess.run(["dpkg-deb", "-f", package, "Depends"], check=True, capture_output=True, text=True)
    assert "libdw1" in depends.stdout and "libsqlite3-0" in depends.stdout
    subprocess.run(["dpkg-deb", "-x", package, directory / "root"], check=True)
    return directory / "root" / "usr" / "bin"


def unpack_tarball(directory):
    archive = subprocess.run([ROOT / "scripts/tarball", directory], check=True, capture_output=True, text=True)
    (directory / "a home").mkdir()
    subprocess.run(["tar", "-xf", archive.stdout.strip(), "--strip-components=1", "-C", directory / "a home"],
                   check=True)
    return directory / "a home" / "bin"


def test_the_tarball_loads_no_library_of_the_host_and_leaves_the_targets_alone(sepia):
    programs = unpack_tarball(sepia.directory)
    script = "grep -o '/.*[.]so.*' /proc/$PPID/maps; echo \"path=$LD_LIBRARY_PATH\""
    process = subprocess.run([programs / "collect", "hotspots", "--", "sh", "-c", script], cwd=sepia.directory,
                             env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True, check=True)
    *libraries, setting = process.stdout.splitlines()
    assert libraries and all(library.startswith(str(programs.parent)) for library in libraries), libraries
    assert setting == "path=" and "Backend" in process.stderr


@pytest.mark.parametrize("install", [install_with_cmake, unpack_package])
def test_collect_works_from_the_path(sepia, install):
    programs = install(sepia.directory)
    process = subprocess.run(["collect", "hotspots", "--", WORKLOADS / "shares-bfd-pie", "0.2"],
                             env={"PATH": str(programs)}, cwd=sepia.directory, capture_output=True, text=True)
    assert process.returncode == 0 and "sixty" in process.stderr, process.stderr
