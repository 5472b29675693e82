"""Names and lines as users get them: from debug files found later, from debuginfod, and for Rust."""

import functools
import os
import re
import shutil
import socket
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import chance
from sepia_cli import MAIN, ROOT, Result

PROGRAM = """#include "burn.h"
static inline __attribute__((always_inline)) void inlined(void) { FOR_CPU_SECONDS(0.2) SPIN(1000000); }
KEPT static void work(void) { inlined(); STAY(); }
int main(void) { work(); STAY(); }
"""
NAMED = f"{MAIN};work;inlined"

RUST_PROGRAM = """
#[inline(always)] fn mix(x: u64) -> u64 { x.wrapping_mul(x) ^ (x >> 7) }
#[inline(never)] fn spin(turns: u64) -> u64 { let mut x = 3; for n in 0..turns { x = mix(x + n) } x }
fn main() { println!("{}", spin(200_000_000 * std::env::args().count() as u64)) }
"""


def assert_nearly_all(stacks, pattern=NAMED):
    """The rest of so short a run is its start."""
    assert stacks.share(pattern) == chance.at_least(0.97, stacks.samples), stacks


def shell(directory, command):
    subprocess.run(command, shell=True, cwd=directory, check=True, timeout=300)


@pytest.fixture
def shipped(directory, monkeypatch):
    """A stripped ./app, whose debug file is in debug/lib/."""
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(directory / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (directory / "app.c").write_text(PROGRAM)
    shutil.copy(ROOT / "tests" / "workloads" / "burn.h", directory)
    shell(directory, "gcc -O2 -g app.c -o app && mkdir -p debug/lib && "
          "objcopy --only-keep-debug --compress-debug-sections app debug/lib/any-name && strip app")
    return directory / "app"


@pytest.fixture
def debuginfod(directory, shipped):
    """The URL of a server that has the debug file. elfutils' own would listen on every interface."""
    notes = subprocess.run(["readelf", "-n", shipped], capture_output=True, text=True).stdout
    place = directory / "served" / "buildid" / re.search(r"Build ID: (\w+)", notes)[1]
    place.mkdir(parents=True)
    shutil.copy(directory / "debug" / "lib" / "any-name", place / "debuginfo")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=directory / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_stripped_function_is_one_row_until_finalize_finds_its_debug_file(sepia, shipped):
    result = sepia.collect(shipped)
    rows = result.stacks("--filter", "module=app")
    assert_nearly_all(rows, re.escape(rows.most_common(1)[0][0]))
    assert re.fullmatch(r"_start;.*;app\+0x\w+;app\+0x\w+", rows.most_common(1)[0][0])
    assert "app: no names for" in sepia.run("finalize", "-r", result.path).stdout

    shipped.unlink()
    moved = Result(sepia, result.path.rename(sepia.directory / "moved"))
    said = sepia.run("finalize", "-r", "moved", "--search-dir", "debug").stdout
    assert re.search(r"app: added names for \d+, lines for \d+, inlined .* from debug/lib/any-name", said)
    assert_nearly_all(moved.stacks())

    folded = moved.folded()
    assert "No new names or lines" in sepia.run("finalize", "-r", "moved").stdout
    assert sepia.run("finalize", "-q", "-r", "moved").stdout == ""
    assert moved.folded() == folded


def test_collect_searches_below_a_directory_too(sepia, shipped):
    assert_nearly_all(sepia.collect(shipped, options=["--search-dir", "debug"]).stacks())


def test_a_search_directory_that_is_missing_is_named(sepia):
    refused = sepia.run("finalize", "--search-dir", "typo", status=125)
    assert "--search-dir typo is not a directory" in refused.stderr


def test_debuginfod_is_asked_at_the_end_of_a_collection(sepia, shipped, debuginfod):
    result = sepia.collect(shipped, env={**os.environ, "DEBUGINFOD_URLS": debuginfod})
    assert_nearly_all(result.stacks())


@pytest.mark.parametrize("limit", ["DEBUGINFOD_TIMEOUT", "DEBUGINFOD_MAXTIME"])
def test_a_silent_debuginfod_is_given_up_and_spoils_no_later_try(sepia, shipped, debuginfod, limit):
    result = sepia.collect(shipped)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", limit: "1"}
        assert limit in sepia.run("finalize", "-r", result.path, env={**os.environ, **settings}).stderr
    assert result.stacks().share(NAMED) == 0

    sepia.run("finalize", "-r", result.path, env={**os.environ, "DEBUGINFOD_URLS": debuginfod})
    assert_nearly_all(result.stacks())


def test_starting_sepia_loads_no_curl(sepia):
    libraries = subprocess.run(["ldd", sepia.programs / "sepia"], capture_output=True, text=True).stdout
    assert "libdw" in libraries and "curl" not in libraries


def test_a_killed_run_is_finished_but_a_live_one_is_left_alone(sepia, shipped):
    result = sepia.start("sh", "-c", "./app; echo done; read line", stdin=subprocess.PIPE)
    try:
        assert result.process.stdout.readline() == "done\n"
        assert "still being written" in sepia.run("finalize", "-r", result.path, status=125).stderr
        result.wait_for_samples(100)
    finally:
        result.process.kill()
        result.process.communicate("\n")
    assert "was killed" in sepia.run("finalize", "-r", result.path, "--search-dir", "debug").stdout
    assert_nearly_all(result.stacks())


@pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")
@pytest.mark.parametrize("mangling", ["", "-C symbol-mangling-version=v0"])
def test_rust_names_are_demangled_without_hashes(sepia, mangling):
    (sepia.directory / "app.rs").write_text(RUST_PROGRAM)
    shell(sepia.directory, f"rustc -O -g {mangling} app.rs")
    stacks = sepia.collect("./app").stacks()
    assert_nearly_all(stacks, r"_start;.*;app::main;app::spin")
    assert stacks.through("app::mix")
