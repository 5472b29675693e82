"""How scripts/vm picks the newest kernel, from a made-up archive in the states that sid goes through."""

import hashlib
import os
import shutil
import subprocess

import pytest

from guest import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="the test machine's parts come by apt")

# The archive is unsigned, and its kernels are empty: all else is the real thing.
CHOOSE = """
    set -euo pipefail; shopt -s inherit_errexit
    fail() { echo "$*" >&2; exit 125; }
    for part in packages vm-cache vm-toolchain vm-kernel; do source "$0/scripts/lib/$part.sh"; done
    read_sources() {
        echo "deb [trusted=yes] copy:$ARCHIVE/$suite ./" >"$(package_lists)/sources.list"
        debian apt-get -q --error-on=any update >&2
    }
    fetch_kernel() { unpack_package "linux-image-${1%%_*}"; echo done; }
    fetch_headers() { toolchain_packages "${1%%_*}"; unpack_package "linux-headers-${1%%_*}"; echo done; }
    need_kernel newest"""


class Archive:
    def __init__(self, directory):
        self.directory = directory
        (directory / "empty/DEBIAN").mkdir(parents=True, mode=0o755)
        (directory / "empty/DEBIAN/control").write_text("Package: empty\nVersion: 1\nArchitecture: amd64\n")
        subprocess.run(["dpkg-deb", "--build", directory / "empty"], capture_output=True, check=True)
        self.file = (directory / "empty.deb").read_bytes()

    def add(self, suite, name, version, depends="", gone=False):
        place = self.directory / suite
        place.mkdir(exist_ok=True)
        if not gone:
            (place / f"{name}.deb").write_bytes(self.file)
        with open(place / "Packages", "a") as index:
            index.write(f"Package: {name}\nVersion: {version}\nArchitecture: amd64\nDepends: {depends}\n"
                        f"Filename: {name}.deb\nSize: {len(self.file)}\n"
                        f"SHA256: {hashlib.sha256(self.file).hexdigest()}\n\n")

    def add_kernel(self, suite, release, version, headers_version=None, compiler="gcc-90", gone=False):
        self.add(suite, f"linux-image-{release}", version, gone=gone)
        self.add(suite, f"linux-headers-{release}", headers_version or version, depends=compiler)

    def newest(self):
        (self.directory / "apt.conf").write_text('Acquire::Retries::Delay "false";\n')
        environment = os.environ | {"ARCHIVE": str(self.directory), "APT_CONFIG": str(self.directory / "apt.conf"),
                                    "XDG_CACHE_HOME": str(self.directory / "cache")}
        return subprocess.run(["bash", "-c", CHOOSE, ROOT], env=environment, capture_output=True, text=True)


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def test_the_newest_is_the_latest_that_has_arrived_whole(archive):
    archive.add("sid", "gcc-90", "1")
    archive.add_kernel("sid", "9.15.1+deb20-rt-amd64", "9.15.1-1")
    archive.add("sid", "linux-image-9.14.1+deb20-amd64", "9.14.1-1")
    archive.add_kernel("sid", "9.13.1+deb20-amd64", "9.13.1-1", headers_version="9.13.1-2")
    archive.add_kernel("sid", "9.12.1+deb20-amd64", "9.12.1-1", compiler="gcc-91")
    archive.add_kernel("sid", "9.11.1+deb20-amd64", "9.11.1-1", gone=True)
    archive.add_kernel("sid", "9.10.1+deb20-amd64", "9.10.1-1")
    archive.add_kernel("sid", "9.10-amd64", "9.10~rc7-1~exp1")
    archive.add_kernel("sid", "9.9.20+deb20-amd64", "9.9.20-1")
    done = archive.newest()
    assert done.stdout == "9.10.1+deb20-amd64_9.10.1-1\n", done.stderr


def test_testing_stands_in_for_a_sid_that_cannot_be_read(archive):
    archive.add("testing", "gcc-90", "1")
    archive.add_kernel("testing", "9.8.1+deb20-amd64", "9.8.1-1")
    done = archive.newest()
    assert done.stdout == "9.8.1+deb20-amd64_9.8.1-1\n", done.stderr


def test_an_old_choice_stands_while_no_suite_can_be_read(archive):
    archive.add("sid", "gcc-90", "1")
    archive.add_kernel("sid", "9.10-amd64", "9.10~rc7-1~exp1")
    chosen = archive.newest().stdout
    shutil.rmtree(archive.directory / "sid")
    for stale in archive.directory.glob("cache/sepia/*/*"):
        os.utime(stale, (0, 0))
    assert archive.newest().stdout == chosen == "9.10-amd64_9.10.rc7-1.exp1\n"
    shutil.rmtree(archive.directory / "cache")
    assert "cannot find Debian's kernel newest" in archive.newest().stderr
