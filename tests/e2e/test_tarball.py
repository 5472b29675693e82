"""The tarball on this host. scripts/test-toolchains tries it on an older one."""

import functools
import os
import re
import shutil
import ssl
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from contextlib import closing
from pathlib import Path

import pytest

from sepia_cli import ROOT, Sepia
from tmux import Tmux

BARE = {"PATH": "/usr/bin:/bin"}
BUILD_ID = "5e91a0bb"
PROGRAM = """#include <time.h>
__attribute__((noipa)) static void hidden_work(void) { for (volatile int i = 0; i < 1000000; ++i) {} }
int main(void) { while (clock() < CLOCKS_PER_SEC / 5) hidden_work(); }
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Where the tarball is unpacked."""
    directory = tmp_path_factory.mktemp("tarball")
    archive = subprocess.run([ROOT / "scripts/tarball", directory], check=True, stdout=subprocess.PIPE, text=True)
    (directory / "a home").mkdir()
    subprocess.run(["tar", "-xf", archive.stdout.strip(), "--strip-components=1", "-C", directory / "a home"],
                   check=True)
    return directory / "a home"


@pytest.fixture
def packed(home, directory, can_sample):
    return Sepia(directory, home / "bin")


@pytest.fixture
def debuginfod(packed, directory):
    """Profiles a stripped program, and serves its debug file over TLS. Gives the environment to ask with."""
    (directory / "app.c").write_text(PROGRAM)
    subprocess.run(f"gcc -O1 -g app.c -Wl,--build-id=0x{BUILD_ID} -o app && mkdir -p buildid/{BUILD_ID} && "
                   f"objcopy --only-keep-debug app buildid/{BUILD_ID}/debuginfo && strip app && "
                   "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem "
                   "-out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost",
                   shell=True, cwd=directory, check=True)
    packed.collect(directory / "app", env=BARE)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(directory / "cert.pem", directory / "key.pem")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {**BARE, "DEBUGINFOD_URLS": f"https://localhost:{server.server_port}", "HOME": str(directory)}
        server.shutdown()


def loaded_libraries(sepia, *arguments, env=BARE):
    """Those of Sepia itself: the launcher's shell and tools are over by the time that the bundled loader starts."""
    trace = sepia.run(*arguments, env={**env, "LD_DEBUG": "files"}).stderr
    paths = re.findall(r"calling init: (.+)", trace[trace.index("file=libsepia-host.so"):])
    return {Path(path).resolve() for path in paths}


def test_it_loads_no_library_of_the_host_and_leaves_the_targets_alone(home, directory, can_sample):
    script = "grep -o '/.*[.]so.*' /proc/$PPID/maps; echo --; env | grep ^LD_; cat /proc/$$/maps"
    options = ["--backend", "perf", "--runtimes", "off"]  # Or the shell would get the agent for Python.
    process = subprocess.run([home / "bin/collect", "hotspots", *options, "--", "sh", "-c", script],
                             cwd=directory, env=BARE, capture_output=True, text=True, check=True)
    collector, target = process.stdout.split("--\n")
    assert collector and all(library.startswith(str(home)) for library in collector.splitlines()), collector
    assert "libc.so" in target and "LD_" not in target and str(home) not in target


def test_debuginfod_is_trusted_by_the_certificates_that_the_host_names(packed, debuginfod):
    def names_after_finalizing(**settings):
        packed.run("finalize", "-r", "result", env={**debuginfod, **settings})
        return packed.run("report", "hotspots", "-r", "result").stdout

    assert "hidden_work" not in names_after_finalizing(DEBUGINFOD_CACHE_PATH=str(packed.directory / "other"))
    assert "hidden_work" in names_after_finalizing(SSL_CERT_FILE=str(packed.directory / "cert.pem"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can put another nsswitch.conf in place")
def test_no_name_service_or_locale_module_of_the_host_is_loaded(home, packed, debuginfod):
    (packed.directory / "nsswitch.conf").write_text("hosts: compat files\npasswd: compat\n")
    (packed.directory / "hosts").write_text("127.0.0.1 debuginfod.test\n")  # curl looks up any name but localhost.
    mounts = 'for file in nsswitch.conf hosts; do mount --bind $file /etc/$file; done; exec "$@"'
    url = debuginfod["DEBUGINFOD_URLS"].replace("localhost", "debuginfod.test")
    libraries = loaded_libraries(packed.under("unshare", "--mount", "sh", "-ec", mounts, "-"), "finalize", "-r",
                                 "result", env={**debuginfod, "DEBUGINFOD_URLS": url, "LC_ALL": "C.UTF-8"})
    assert home / "libexec/libdebuginfod.so.1" in libraries
    assert {library.parent for library in libraries} == {home / "libexec"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read tracepoints")
def test_tracepoints_are_read_with_the_bundled_libtraceevent(home, packed):
    assert home / "libexec/libtraceevent.so.1" in loaded_libraries(packed, "events", "sched:sched_switch")


def test_each_package_comes_with_its_licence(home):
    licences = home / "share/doc/sepia/libraries"
    packages = {line.split()[0] for line in (licences / "SOURCES").read_text().splitlines()}
    assert {"libc6", "libpfm4", "libtraceevent1", "libiberty-dev", "nlohmann-json3-dev"} <= packages
    assert all("copyright" in (licences / package).read_text().lower() for package in packages)
    assert (licences / "common-licenses/LGPL-2.1").is_file()


def test_a_library_without_a_licence_stops_the_packing(directory):
    stand_in = directory / "dpkg-query"
    stand_in.write_text('#!/bin/sh\ncase "$*" in -S*/libpfm.*) echo "unlicensed:amd64: $2"; exit ;; esac\n'
                        f'exec {shutil.which("dpkg-query")} "$@"\n')
    stand_in.chmod(0o755)
    refused = subprocess.run([ROOT / "scripts/tarball", directory], capture_output=True, text=True,
                             env={**os.environ, "PATH": f"{directory}:{os.environ['PATH']}"})
    assert refused.returncode == 1 and "the licence of unlicensed:amd64 is missing" in refused.stderr
    assert not list(directory.glob("*.tar.gz"))


def test_top_runs_on_the_bundled_ncurses(packed, home):
    with closing(Tmux(packed.directory)) as terminal:
        terminal.enter(*packed.command("top", "--", "sh", "-c", "while :; do :; done"))
        terminal.wait_for(r"Function \(1 of")
        assert f"{home}/libexec/libncursesw" in Path(f"/proc/{terminal.job()}/maps").read_text()
