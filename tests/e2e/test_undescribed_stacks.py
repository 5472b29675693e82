"""Stacks through code that unwind tables do not describe: each is true, or marked."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import chance
import sepia_cli
from sepia_cli import MAIN, ROOT

SOURCES = ROOT / "tests/workloads/undescribed_code"
# A stack is cut if its copy meets a new page, or if the collector falls behind.
WHOLE = 0.99
ANY = "(?:[^;]+;)*"


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def build(directory, compiler="gcc", *flags):
    need(compiler)
    subprocess.run([compiler, "-O2", "-D_GNU_SOURCE", "-pthread", *flags, SOURCES / "main.c", SOURCES / "routines.S",
                    "-o", directory / "program"], check=True)
    return directory / "program"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("undescribed"))


def assert_true_and_whole(stacks, pattern):
    assert stacks.samples >= 20, stacks
    assert stacks.count(rf"{pattern}|\[truncated\]") == stacks.total(), stacks
    assert stacks.share(pattern) == chance.at_least(WHOLE, stacks.samples), stacks


@pytest.mark.parametrize("routine", ["pushes", "realigns", "keeps_rax"])
def test_assembly_has_its_callers(sepia, program, routine):
    stacks = sepia.collect(program, routine).stacks().through(routine)
    assert_true_and_whole(stacks, f"{MAIN};call_routine;{routine}")


def test_stripped_assembly_has_its_callers(sepia, program):
    stripped = sepia.directory / "stripped"
    subprocess.run(["strip", "--strip-symbol=pushes", program, "-o", stripped], check=True)
    stacks = sepia.collect(stripped, "pushes").stacks()
    assert stacks.count(rf"{MAIN};call_routine;stripped\+0x\w+") >= 20, stacks
    assert stacks.count(r"\[truncated\];stripped\+") == 0, stacks


def test_a_stub_that_was_reached_by_a_tail_call_has_its_callers(sepia, program):
    stacks = sepia.collect(program, "framed").stacks().through("burn")
    assert_true_and_whole(stacks, rf"{MAIN};call_stub;\[jit\];work;burn")


@pytest.mark.parametrize("mode", ["full", "fp"])
def test_generated_code_that_sets_no_frame_pointer_never_skips_its_caller(sepia, program, mode):
    stacks = sepia.collect(program, "unframed", options=["--stacks", mode]).stacks().through("burn")
    assert stacks.samples >= 20
    true_or_marked = rf"(?:{ANY}main;call_stub|\[truncated\](?:;call_stub)?);\[jit\];work;burn"
    assert stacks.count(true_or_marked) == stacks.total(), stacks


LATE_STUB = """
import ctypes, mmap, time
page = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE, prot=7)
# sub rsp, 40; mov ecx, 10,000,000; dec ecx; jnz back; add rsp, 40; ret
page.write(bytes.fromhex("4883ec28 b980969800 ffc9 75fc 4883c428 c3"))
stub = ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
time.sleep(1.7)
until = time.process_time() + 0.4
while time.process_time() < until: stub()
"""


def test_generated_code_is_read_before_its_process_ends(sepia):
    stacks = sepia.collect("/usr/bin/python3", "-c", LATE_STUB).stacks()
    in_stub = stacks.count(r".*;\[jit\]")
    # It is read once, at its first sample.
    assert in_stub > 200 and stacks.count(r"_start;.*;\[jit\]") > 0.9 * in_stub, stacks


def test_a_fiber_starts_at_its_entry(sepia, program):
    stacks = sepia.collect(program, "fiber").stacks().through("burn")
    assert_true_and_whole(stacks, r"(?:__start_context|libc\.so\.6\+0x\w+);work;burn")


def test_a_fiber_of_boost_starts_at_its_entry(sepia):
    libraries = sorted(Path("/usr/lib/x86_64-linux-gnu").glob("libboost_context.so.*"))
    if not libraries:
        pytest.skip("Boost.Context is not installed")
    subprocess.run(["gcc", "-O2", SOURCES / "boost_fiber.c", libraries[0], "-o", sepia.directory / "boost"], check=True)
    stacks = sepia.collect(sepia.directory / "boost").stacks().through("burn")
    assert_true_and_whole(stacks, "make_fcontext;work;burn")


@pytest.mark.skipif(sepia_cli.BACKEND == "timer", reason="the timer's agent is built for glibc")
@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_musl_has_whole_stacks_without_tables(sepia, linking):
    program = build(sepia.directory, "musl-gcc", linking)
    for case, chain in (("thread", "[^;[]+;[^;]+;in_thread"), ("signal", f"_start;{ANY}main;raise;{ANY}handler")):
        stacks = sepia.collect(program, case, result=case).stacks().through("burn")
        assert_true_and_whole(stacks, f"{chain};work;burn")


@pytest.mark.skipif(sepia_cli.BACKEND not in ("perf", "bpf"), reason="the others give no chain beside the stack's copy")
def test_c_has_the_callers_that_it_has_in_go(sepia):
    need("go")
    subprocess.run(["go", "build", "-o", sepia.directory / "cgo", SOURCES / "calls_c.go"], check=True,
                   env={"GOCACHE": str(sepia.directory / "cache"), **os.environ, "CGO_ENABLED": "1"})
    stacks = sepia.collect(sepia.directory / "cgo").stacks().through("burn")
    in_burn = sepia_cli.Stacks({stack: n for stack, n in stacks.items() if stack.endswith(";burn")}, stacks.result)
    # Up to Go 1.20, frame pointers pass over the function that changes stacks.
    assert_true_and_whole(in_burn, r"runtime\.goexit[^;]*;runtime\.main;main\.main;main\.outer;main\.inner;"
                          r"main\._Cfunc_burn[^;]*;(?:runtime\.cgocall|\[unknown\]);runtime\.asmcgocall[^;]*;burn")


@pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="perf writes 2,000 files; set SEPIA_SLOW_TESTS=1")
def test_generated_code_that_perf_injected_is_no_root_and_no_end(sepia):
    need("perf")
    need("node")
    script = "function hot() { let x = 0; for (let i = 0; i < 3e8; i++) x = (x * 31 + i) | 0; return x } hot()"
    for command in (["record", "-k", "mono", "-e", "cpu-clock:u", "-F", "500", "-g", "-o", "raw.data", "node",
                     "--perf-prof", "-e", script], ["inject", "--jit", "-i", "raw.data", "-o", "jit.data"]):
        subprocess.run(["perf", "--buildid-dir", sepia.directory / "ids", *command], cwd=sepia.directory, check=True,
                       capture_output=True)
    sepia.run("import", "jit.data", "-r", "result")
    stacks = sepia_cli.Result(sepia, "result").stacks()
    in_hot = {stack: count for stack, count in stacks.items() if re.search(r";JS:\W?hot [^;]*$", stack)}
    under_node = sum(count for stack, count in in_hot.items() if "node::Start" in stack)
    assert sum(in_hot.values()) >= 20, stacks
    assert under_node > 0.9 * sum(in_hot.values()), stacks


@pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="it needs a JDK; set SEPIA_SLOW_TESTS=1")
@pytest.mark.parametrize("tier", [1, 4])
@pytest.mark.parametrize("frame_pointers, mode", [("-", "full"), ("+", "full"), ("-", "fp"), ("+", "fp")])
def test_java_never_skips_a_caller(sepia, tier, frame_pointers, mode):
    need("javac")
    subprocess.run(["javac", "-d", sepia.directory, SOURCES / "Chain.java"], check=True)
    result = sepia.collect("java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData",
                           f"-XX:TieredStopAtLevel={tier}", "-XX:-Inline", f"-XX:{frame_pointers}PreserveFramePointer",
                           "-cp", sepia.directory, "Chain", options=["--stacks", mode, "--runtimes", "off"])
    Path(f"/tmp/perf-{int(result.process.stdout)}.map").unlink()
    stacks = result.stacks().through("long Chain.inner(long)")
    outer, middle, inner = (rf"(?:long Chain\.{name}\(long\)|Interpreter)" for name in ("outer", "middle", "inner"))
    chain = rf"{ANY}(?:Interpreter|void Chain\.main[^\n]*);{outer};{middle};{inner}"
    assert stacks.samples >= 100
    assert stacks.count(rf"{chain}|\[truncated\];(?:(?:{outer};)?{middle};)?{inner}") == stacks.total(), stacks
    if frame_pointers == "+":
        assert stacks.share(chain) == chance.at_least(WHOLE, stacks.samples), stacks
