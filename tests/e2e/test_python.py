"""CPython's own frames among the native ones, as the BPF programs and the collector read them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import chance
from pythons import PROGRAMS, PYTHONS, SYSTEM, ask, assert_turns_are_kept, interpreter, line_of, qualified
from sepia_cli import ROOT, WORKLOADS, wait_until

ANY = r"(?:[^;]+;)*"
LOOP = "_PyEval_EvalFrameDefault"
# At a few instructions of each call into the loop, Python's frames do not match the native ones.
FITTING = 0.995


@pytest.fixture(params=PYTHONS)
def python(request):
    return interpreter(request.param)


def needs_bpf(sepia):
    if sepia.run("collect", "hotspots", "-q", "--backend", "bpf", "-r", "trial", "--", "true", status=None).returncode:
        pytest.skip("the BPF backend does not work here")
    return ["--backend", "bpf"]


@pytest.fixture
def bpf(sepia):
    return needs_bpf(sepia)


@pytest.fixture(params=["bpf", "timer"])
def backend(request, sepia):
    return needs_bpf(sepia) if request.param == "bpf" else ["--backend", request.param]


def samples(result, *options):
    return result.stacks("--weight", "samples", *options)


def script_stacks(result, *options):
    """Without the kernel's frames or the native ones."""
    return samples(result, "--frames", "script", *options)


def assert_nearly_all_have_frames(result):
    in_loop = script_stacks(result, "--filter", f"stack={LOOP}")
    assert 1 - in_loop.through("[native code]").total() / in_loop.total() == chance.at_least(FITTING, in_loop.total())


def assert_whole(stacks, order):
    assert stacks.share(f"_start;{ANY}{order}") == chance.at_least(FITTING, stacks.total()), stacks


def notes(result):
    return " ".join(result.sepia.run("report", "summary", "-r", result.path).stdout.split())


def test_the_layout_is_that_of_the_versions_own_headers(python, directory):
    headers = ask(python, "sysconfig.get_path('include')")
    subprocess.run(["cc", "-w", f"-I{ROOT}", f"-I{headers}", f"-I{headers}/internal", PROGRAMS / "check_layout.c",
                    "-o", directory / "check"], check=True)
    minor = ask(python, "sys.version_info.minor")
    assert subprocess.check_output(directory / "check", text=True) == f"checked 3.{minor}\n"


def test_lines_are_read_as_python_itself_reads_them(python):
    tables = subprocess.check_output([python, PROGRAMS / "list_lines.py"])
    alike, otherwise = subprocess.check_output(ROOT / "build" / "tests" / "check_python_lines", input=tables).split()
    assert int(alike) > 5000 and int(otherwise) == 0


def test_three_functions_get_their_shares_and_their_lines(sepia, python, backend):
    result = sepia.collect(python, PROGRAMS / "shares.py", 0.6, options=backend)
    stacks = result.stacks("--frames", "script").through("main")
    for name, share in result.printed_figures().items():
        function = qualified(python, "Worker.ten") if name == "ten" else name
        found = stacks.share(f"{ANY}<module>;main;{function}")
        assert found == chance.share(share, stacks.samples)
    mixed = samples(result).through("sixty")
    assert_whole(mixed, f"<module>;{ANY}main;{ANY}sixty")
    native = samples(result, "--frames", "native")
    assert native.through(LOOP).total() > 0 and native.through("sixty").total() == 0

    rows = result.report("source", "--function", "sixty")["rows"]
    first = line_of("shares.py", "def sixty")
    assert {first + 1} <= {row["source_line"] for row in rows if row["total_seconds"]} <= {first, first + 1, first + 2}


@pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="slow: set SEPIA_SLOW_TESTS=1")
def test_ptrace_does_not_favour_where_a_thread_loses_its_cpu(sepia):
    """The scheduler takes it at the program's readings of its clock, or else at a tick in a long function."""
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            result = sepia.collect(*pinned, SYSTEM, PROGRAMS / "shares.py", 12, options=["--backend", "timer"])
        finally:
            rival.kill()
    stacks = script_stacks(result).through("main")
    for name, share in result.printed_figures().items():
        assert stacks.share(rf"{ANY}main;(?:Worker\.)?{name}") == chance.share(share, stacks.total())


WAYS = {
    "by_sorted": "by_sorted;key",
    "by_ctypes": "by_ctypes;compare",
    "by_generator": "by_generator;outer_generator;inner_generator",
    "by_coroutine": f"by_coroutine;run;{ANY}outer_coroutine;inner_coroutine",
    "by_constructor": r"by_constructor;(?:Größe\.)?__init__;计算",
    "by_thread": r"(?:Thread\.)?run;[^;]*<lambda>;in_thread",
    "by_fork": rf"by_fork;{ANY}(?:BaseProcess\.)?run;in_fork",
    "by_subprocess": "<module>;in_subprocess",
    "by_recursion": "<module>;by_recursion" + ";descend" * 201,
}


def test_frames_are_in_their_true_order_through_every_kind_of_call(sepia, python, backend):
    result = sepia.collect(python, PROGRAMS / "callbacks.py", 0.14, *WAYS, options=backend)
    stacks = script_stacks(result).through("burn")
    counts = {way: stacks.count(f"{ANY}{callers};burn") for way, callers in WAYS.items()}
    assert all(counts.values()), (counts, stacks)
    assert sum(counts.values()) / stacks.total() == chance.at_least(FITTING, stacks.total()), (counts, stacks)

    mixed = samples(result)
    for function, order in (("key", f"by_sorted;(?:[^;]+;)+key;{ANY}burn"),
                            ("compare", f"by_ctypes;{ANY}ffi_call;{ANY}[^;]*qsort[^;]*;{ANY}compare;{ANY}burn")):
        assert_whole(mixed.through(function).through("burn"), order)


def test_no_stack_is_impossible_while_loops_begin_and_end(sepia, python, bpf):
    result = sepia.collect(python, PROGRAMS / "entries.py", 0.4, options=[*bpf, "-F", 10000])
    own = {"drive", "sorts", "key", "sums", "generate", "constructs", "__init__", "fib"}
    chains = {";".join(name for frame in stack.split(";") if (name := frame.split(".")[-1]) in own)
              for stack in script_stacks(result).through("drive")}
    possible = r"drive(;sorts(;key)?|;sums(;generate)?|;constructs(;__init__)?|(;fib){1,15})?"
    assert len(chains) > 10 and [chain for chain in chains if not re.fullmatch(possible, chain)] == []
    assert_nearly_all_have_frames(result)


def test_frames_that_do_not_fit_are_said_to_be_missing(sepia, python, bpf):
    result = sepia.collect(python, PROGRAMS / "callbacks.py", 0.2, "by_endless_recursion", options=bpf)
    stacks = script_stacks(result).through("burn")
    assert stacks.share(rf"{ANY}\[more Python frames\];(?:descend;){{500,}}burn") == 1


def test_functions_that_take_turns_keep_their_own_callees(sepia, python, backend):
    assert_turns_are_kept(sepia.collect(python, PROGRAMS / "turns.py", 0.3, options=backend).stacks())


def test_code_in_reused_memory_gets_its_own_name(sepia, python, backend):
    """The process is gone, too, before the collector hears of most of it."""
    result = sepia.collect(python, PROGRAMS / "reuse.py", 0.3, options=backend)
    pairs = {found for stack in script_stacks(result) for found in re.findall(r"(even|odd);made_(\d+)", stack)}
    assert len(pairs) > 10 and all(int(number) % 2 == (caller == "odd") for caller, number in pairs)


def test_processes_that_live_for_milliseconds_have_their_frames(sepia, python, bpf):
    program = "def brief():\n for _ in range(300_000): pass\nbrief()"
    result = sepia.collect("sh", "-c", 'for i in 1 2 3 4 5 6 7 8 9 10; do "$0" -I -S -c "$1"; done', python, program,
                           options=[*bpf, "-F", 4000])
    assert samples(result).through("brief").total() > 0
    assert_nearly_all_have_frames(result)


def test_a_library_that_is_loaded_later_is_found(sepia, backend):
    library = Path(*(ask(SYSTEM, f"sysconfig.get_config_var('{name}')") for name in ("LIBDIR", "INSTSONAME")))
    result = sepia.collect(WORKLOADS / "embed-python", library, PROGRAMS / "callbacks.py", 0.2, "by_sorted",
                           options=backend)
    assert_whole(samples(result).through("burn"), f"main;{ANY}Py_BytesMain;{ANY}by_sorted;{ANY}key;{ANY}burn")


def test_a_virtual_environment_is_followed(sepia, python, bpf):
    subprocess.run([python, "-m", "venv", "--without-pip", "--copies", sepia.directory / "venv"], check=True)
    result = sepia.collect("venv/bin/python", PROGRAMS / "callbacks.py", 0.2, "by_sorted", options=bpf)
    assert script_stacks(result).count(f"{ANY}<module>;by_sorted;key;burn") > 0


@pytest.mark.parametrize("scope", ["process", "system"])
def test_a_fork_that_was_running_already_is_followed(sepia, python, bpf, scope):
    """It has touched none of the pages that the search for the interpreter reads."""
    program = "import os\ndef spin():\n print(os.getpid(), flush=True)\n while True: pass\n"
    program += "os.wait() if os.fork() else spin()"
    with subprocess.Popen([python, "-c", program], stdout=subprocess.PIPE, text=True) as parent:
        child = int(parent.stdout.readline())
        try:
            whom = ["-p", child] if scope == "process" else ["-a"]
            result = sepia.start("cat", options=[*bpf, *whom], stdin=subprocess.PIPE)
            result.wait_until_collecting()
            wait_for_frames(result)
            result.process.communicate("")
        finally:
            os.kill(child, 9)
    assert script_stacks(result).count(f"{ANY}<module>;spin") > 0


def wait_for_frames(result):
    def has_them():
        assert result.process.poll() is None
        return "<module>;spin" in result.sepia.run("export", "folded", "-r", result.path, status=None).stdout

    wait_until(has_them)


@pytest.mark.parametrize("name", ["bpf", "perf", "timer"])
def test_a_wait_has_its_frames(sepia, python, name):
    options = needs_bpf(sepia) if name == "bpf" else ["--backend", name]
    result = sepia.collect(python, PROGRAMS / "callbacks.py", 0.4, "by_sleeping", options=options, analysis="threading")
    waits = result.stacks("--weight", "wait")
    assert waits.count(f"{ANY}<module>;{ANY}by_sleeping;{ANY}[^;]*(?:sleep|select)[^;]*") > 0, waits


def test_an_unknown_version_keeps_its_native_stacks_and_gets_a_note(sepia, backend):
    result = sepia.collect(WORKLOADS / "future-python", options=backend)
    assert samples(result).through("main").total() > 0
    assert "knows the releases of CPython 3.9 to" in notes(result)


def test_a_backend_that_cannot_read_frames_says_what_would(sepia):
    program = "print(flush=True)\nwhile True: pass"
    with subprocess.Popen([SYSTEM, "-c", program], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            result = sepia.start("cat", options=["--backend", "perf", "-p", target.pid], stdin=subprocess.PIPE)
            result.wait_for_samples(100)
            result.process.communicate("")
        finally:
            target.kill()
    assert re.search("About 100% of the samples in Python have native frames alone.*--backend bpf", notes(result))


def test_with_runtimes_off_stacks_are_native(sepia, backend):
    result = sepia.collect(SYSTEM, PROGRAMS / "shares.py", 0.2, options=[*backend, "--runtimes", "off"])
    stacks = samples(result)
    assert stacks.through(LOOP).total() > 0 and stacks.through("sixty").total() == 0
    assert "native frames alone" not in notes(result)


def test_auto_passes_over_the_driver_only_for_what_is_plainly_python(sepia):
    script = sepia.directory / "script"
    script.write_text(f"#!/usr/bin/env -S {SYSTEM} -S\n")
    script.chmod(0o755)
    for index, (command, options, is_passed_over) in enumerate((([SYSTEM, "-c", ""], [], True), ([script], [], True),
                                                                ([script], ["--runtimes", "off"], False),
                                                                (["true"], [], False))):
        summary = sepia.collect(*command, options=["--backend", "auto", *options], result=str(index)).summary()
        assert ("driver: it cannot read Python's frames" in summary["backend_reason"]) == is_passed_over
