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


@pytest.mark.parametrize("install", [install_with_cmake, unpack_package])
def test_collect_works_from_the_path(sepia, install):
    programs = install(sepia.directory)
    process = subprocess.run(["collect", "hotspots", "--", WORKLOADS / "shares-bfd-pie", "0.2"],
                             env={"PATH": str(programs)}, cwd=sepia.directory, capture_output=True, text=True)
    assert process.returncode == 0 and "sixty" in process.stderr, process.stderr
