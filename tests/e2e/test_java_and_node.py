"""Java's and JavaScript's own frames, with no flags. SEPIA_SLOW_TESTS=1 adds conda-forge's other versions."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

import chance
from sepia_cli import ROOT, Result, wait_until

SOURCES = ROOT / "tests" / "managed"
SLOW = bool(os.environ.get("SEPIA_SLOW_TESTS"))
slow = pytest.mark.skipif(not SLOW, reason="slow: set SEPIA_SLOW_TESTS=1")
CONDA = Path(os.environ.get("SEPIA_TEST_RUNTIMES", Path(tempfile.gettempdir(), f"sepia-runtimes-{os.geteuid()}")))
JAVAS = ["java", *(["jdk11", "jdk21", "jdk23", "jdk25"] if SLOW else [])]
NODES = ["node", *(["node18", "node22", "node24"] if SLOW else [])]
ADDED = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
ANY = r"(?:[^;]+;)*"
# In a few stubs, and while a frame is being made, nothing tells where the caller is.
WHOLE = 0.995
FOR_EVER = 600


@dataclass
class Runtime:
    program: str
    files: Path

    @property
    def is_java(self):
        return self.program.endswith("java")

    def command(self, name, *arguments, flags=()):
        if self.is_java:
            return [self.program, "-XX:-UsePerfData", *flags, "-cp", self.files, name, *arguments]
        return [self.program, *flags, self.files / f"{name.lower()}.js", *arguments]

    def frames(self, *names, owner="Shares"):
        return ";".join(rf"{owner}\.{name}" if self.is_java else name for name in names)

    def line_of(self, text):
        lines = (SOURCES / ("Shares.java" if self.is_java else "shares.js")).read_text().splitlines()
        return 1 + next(index for index, line in enumerate(lines) if text in line)


def program_of(name):
    if name in ("java", "node"):
        return shutil.which(name) or pytest.skip(f"{name} is not installed")
    is_java = name.startswith("jdk")
    program = CONDA / name / "bin" / ("java" if is_java else "node")
    if not program.exists():
        if not shutil.which("micromamba"):
            pytest.skip("there is no micromamba on PATH")
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", CONDA / name, "--override-channels",
                        "--channel", "conda-forge", f"{'openjdk' if is_java else 'nodejs'}={name[-2:]}"], check=True)
    return str(program)


@pytest.fixture(scope="module")
def files():
    """Where any user can read them, and no package.json makes modules of the scripts."""
    with tempfile.TemporaryDirectory(prefix="sepia-managed-") as name:
        for script in SOURCES.glob("*.js"):
            shutil.copy(script, name)
        if shutil.which("javac"):
            subprocess.run(["javac", "--release", "11", "-d", name, *SOURCES.glob("*.java")], check=True)
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", SOURCES / "native.c", "-o", f"{name}/native.so"], check=True)
        subprocess.run(["chmod", "-R", "a+rX", name], check=True)
        yield Path(name)


def runtime_named(name, files):
    if name in JAVAS and not shutil.which("javac"):
        pytest.skip("javac is not installed")
    return Runtime(program_of(name), files)


@pytest.fixture(params=JAVAS + NODES)
def runtime(request, files):
    return runtime_named(request.param, files)


@pytest.fixture(params=JAVAS)
def java(request, files):
    return runtime_named(request.param, files)


@contextmanager
def ended_at_last(process):
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def profile(sepia, command, until, samples, options=(), analysis="hotspots"):
    """Stops once so many samples have the function `until`. The target lives on until all of them are named."""
    arguments = sepia.collect_arguments(command, ["-F", 2000, *options], "result", analysis)
    result = Result(sepia, "result", subprocess.Popen(sepia.command(*arguments), cwd=sepia.directory, text=True,
                                                      stderr=subprocess.PIPE, start_new_session=True))

    def has_enough():
        assert result.process.poll() is None, result.process.stderr.read()
        folded = sepia.run("export", "folded", "-r", result.path, "--weight", "samples", status=None).stdout
        return sum(int(line.split()[-1]) for line in folded.splitlines() if re.search(until, line)) >= samples

    with ended_at_last(result.process):
        result.wait_for_samples(samples)
        wait_until(has_enough)
        sepia.run("control", "stop", "-r", result.path)
        assert any("the result is finished" in line for line in result.process.stderr)
    return result


def samples_of(result, *options):
    return result.stacks("--weight", "samples", *options)


def under(stacks, pattern):
    return type(stacks)({stack: count for stack, count in stacks.items() if re.search(rf"(^|;){pattern}(;|$)", stack)},
                        stacks.result)


def needs(sepia, backend):
    if sepia.run("collect", "hotspots", "--backend", backend, "-r", "trial", "--", "true", status=None).returncode:
        pytest.skip(f"the {backend} backend does not work here")
    return ["--backend", backend]


def is_possible(stack):
    own = ";".join(re.findall(r"\b(?:measure|turn|sixty|thirty|ten)\b", stack))
    return "[truncated]" in stack or re.fullmatch(r"(?:measure;?)?(?:turn(?:;sixty|;thirty|;ten)?)?", own)


def hottest_line(runtime, result, *options):
    source = "Shares.java" if runtime.is_java else str(runtime.files / "shares.js")
    rows = result.report("hotspots", "--group-by", "source-line", *options)["rows"]
    return next(row["source_line"] for row in rows if row["source_file"] == source)


def check_shares(runtime, result, allowance):
    stacks = samples_of(result, "--frames", "script")
    measured = under(stacks, runtime.frames("measure"))
    for name, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        found = measured.share(ANY + runtime.frames("measure", "turn", name))
        assert found == chance.share(share, measured.total(), allowance), measured
    inside = under(samples_of(result), runtime.frames("(?:sixty|thirty|ten)"))
    assert 1 - inside.share(r"\[truncated\]") == chance.at_least(WHOLE, inside.total()), inside
    impossible = sum(count for stack, count in stacks.items() if not is_possible(stack))
    assert impossible / stacks.total() == chance.at_most(1 - WHOLE, stacks.total()), stacks


@pytest.mark.parametrize("backend", ["perf", "bpf", pytest.param("timer", marks=slow)])
def test_three_functions_have_their_shares_callers_and_lines(sepia, runtime, backend):
    if backend == "perf":
        sepia = sepia.as_ordinary_user()
    command = ["sh", "-c", '"$@"; exit', "sh", *runtime.command("Shares", FOR_EVER)]
    result = profile(sepia, command, "measure", 2000 if SLOW else 600, needs(sepia, backend))
    # The three are compiled at different times, and the compilers lay their loops out differently.
    check_shares(runtime, result, allowance=0.03)

    assert hottest_line(runtime, result) == runtime.line_of("6 * unit")
    assert not under(samples_of(result, "--frames", "native"), runtime.frames("sixty"))


def test_interpreted_functions_are_the_leaves(sepia, runtime):
    command = runtime.command("Shares", FOR_EVER, "cold", flags=["-Xint" if runtime.is_java else "--jitless"])
    result = profile(sepia, command, "measure", 500)
    check_shares(runtime, result, allowance=0.03)
    assert result.seconds_by_function()["Shares.sixty" if runtime.is_java else "sixty"] > 0.05
    assert hottest_line(runtime, result) == runtime.line_of("6 * unit")


@slow
def test_the_first_tier_of_compiled_code_has_names_and_lines(sepia, runtime):
    flags = ["-XX:TieredStopAtLevel=1"] if runtime.is_java else ["--no-opt", "--sparkplug"]
    result = profile(sepia, runtime.command("Shares", FOR_EVER, "cold", flags=flags), "measure", 1000)
    check_shares(runtime, result, allowance=0.03)
    assert hottest_line(runtime, result, "--frames", "script") == runtime.line_of("6 * unit")


def test_native_code_stands_between_its_caller_and_its_callback(sepia, runtime):
    callback, native = ((r"Calls\.callback", "Java_Calls_throughC") if runtime.is_java
                        else (r"handlers\.größe", "through_addon"))
    result = profile(sepia, runtime.command("Calls", runtime.files / "native.so"), callback, 200)
    stacks = samples_of(result)
    caller = r"Calls\.main;Calls\.throughC;" if runtime.is_java else rf"main;{ANY}"
    for leaf, chain in (("native_work", f"{native};native_work"), (callback, f"{native};{ANY}{callback}")):
        found = under(stacks, leaf)
        assert found.share(f"{ANY}{caller}{chain}") == chance.at_least(WHOLE, found.total()), found
    if runtime.is_java:
        threads = " ".join(line.split(";")[0] for line in result.folded().splitlines())
        assert "CompilerThre" in threads and re.search("GC Thread|VM Thread", threads)


@slow
def test_code_that_takes_anothers_address_does_not_get_its_name(sepia, runtime):
    flags = ["-XX:CompileCommand=dontinline,*::applyAsLong"] if runtime.is_java else ["--expose-gc"]
    stacks = samples_of(profile(sepia, runtime.command("Churn", flags=flags), "runRight", 4000), "--frames", "script")
    for side, other in (("Left", "Right"), ("Right", "Left")):
        found = under(stacks, rf"[^;]*run{side}")
        # The first reuse can go unseen for 40 ms, which is 80 samples. On a busy machine many names are left open.
        assert under(found, rf"(?:Churn\$)?{other}[^;]*").total() < 80 + 0.005 * found.total(), found
        assert under(found, rf"(?:Churn\$)?{side}[^;]*").total() > 0.3 * found.total(), found


def test_a_sleeping_thread_waits_in_its_own_method(sepia, java):
    command = java.command("Calls", java.files / "native.so")
    result = profile(sepia, command, "callback", 300, analysis="threading")
    waits = result.stacks("--weight", "wait")
    assert under(waits, rf"java\.lang\.Thread\.run;{ANY}Calls\.rest;java\.lang\.Thread\.sleep")


@pytest.mark.parametrize("name", NODES)
def test_a_wait_of_javascripts_has_its_function(sepia, files, name):
    result = sepia.collect(program_of(name), files / "waits.js", analysis="threading")
    assert under(result.stacks("--weight", "wait"), f"later;rest;{ANY}[^;]*FutexEmulation[^;]*")


def test_a_region_is_a_method_or_a_function(sepia, runtime):
    result = profile(sepia, runtime.command("Shares", FOR_EVER), "thirty", 200, ["--region", "thirty"])
    stacks = samples_of(result)
    assert under(stacks, runtime.frames("thirty")).total() == stacks.total()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make namespaces everywhere")
def test_a_runtime_in_a_container_is_named(sepia, runtime):
    """It has ids of its own, and its files have paths that lead nowhere outside."""
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "--mount-proc", "true"]).returncode:
        pytest.skip("namespaces are forbidden here")
    program = Path(runtime.program).resolve()
    (sepia.directory / "inside").mkdir()
    command = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c",
               'mount --bind -o ro "$0" inside && exec "$@"', program.parents[1],
               *Runtime(f"inside/bin/{program.name}", runtime.files).command("Shares", FOR_EVER)]
    result = profile(sepia, command, "measure", 200)
    assert under(samples_of(result), runtime.frames("measure", "turn", "sixty"))


@slow
@pytest.mark.parametrize("name", ["jdk21", "jdk25"])
def test_a_virtual_threads_stack_is_whole_or_said_to_be_cut(sepia, files, name):
    result = profile(sepia, runtime_named(name, files).command("Virtual", FOR_EVER), r"Virtual\.work", 500)
    stacks = under(samples_of(result, "--frames", "script"), r"Virtual\.work")
    callers = rf"(?:\[truncated\];{ANY}|{ANY}Virtual\.serve;(?:Virtual\.descend;){{8}})Virtual\.descend"
    assert stacks.share(rf"{callers};Virtual\.work") == chance.at_least(WHOLE, stacks.total()), stacks
    assert "stacks of virtual threads" in " ".join(sepia.run("report", "summary", "-r", result.path).stdout.split())


@slow
def test_a_running_program_needs_no_preparation(sepia, runtime):
    target = subprocess.Popen(list(map(str, runtime.command("Shares", FOR_EVER))), start_new_session=True)
    with ended_at_last(target):
        result = profile(sepia, ["sleep", FOR_EVER], "measure", 500, ["--pid", target.pid])
    assert under(samples_of(result), runtime.frames("measure", "turn", "sixty"))


@slow
@pytest.mark.parametrize("mode", ["fp", "none"])
def test_optimized_code_is_named_without_a_copy_of_the_stack(sepia, runtime, mode):
    result = profile(sepia, runtime.command("Shares", FOR_EVER), "sixty", 500, ["--stacks", mode])
    seconds = {name.split(".")[-1]: time for name, time in result.seconds_by_function().items()}
    assert seconds["sixty"] > seconds["thirty"] > seconds["ten"]


@slow
def test_what_maglev_has_inlined_has_its_shares_and_lines(sepia, files):
    node = Runtime(program_of("node24"), files)
    result = profile(sepia, node.command("Shares", FOR_EVER, flags=["--no-turbofan"]), "measure", 2000)
    check_shares(node, result, allowance=0.01)
    assert hottest_line(node, result, "--frames", "script") == node.line_of("6 * unit")
    assert "only at calls and checks" in " ".join(sepia.run("report", "summary", "-r", result.path).stdout.split())


def test_the_jvm_keeps_its_options_and_says_one_line(sepia, java):
    environment = {**os.environ, "JAVA_TOOL_OPTIONS": "-Xss2m"}
    result = sepia.collect(*java.command("Shares", 0), options=["-q"], env=environment)
    assert result.process.stderr == f"Picked up JAVA_TOOL_OPTIONS: {ADDED} -Xss2m\n"
    assert ADDED in " ".join(sepia.run("report", "summary", "-r", result.path).stdout.split())
    assert [path.name for path in sepia.directory.iterdir()] == ["result"]


def test_runtimes_off_adds_nothing_and_reads_nothing(sepia, runtime):
    result = sepia.collect(*runtime.command("Shares", 0.2), options=["-q", "--runtimes", "off"])
    assert result.process.stderr == ""
    assert "[jit]" in result.folded() and "sixty" not in result.folded()


def test_a_program_without_a_jvm_is_told_nothing_of_one(sepia):
    result = sepia.collect("printenv", "JAVA_TOOL_OPTIONS", env={**os.environ, "JAVA_TOOL_OPTIONS": ADDED})
    assert result.process.stdout == f"{ADDED}\n" and "JAVA_TOOL_OPTIONS was" not in result.process.stderr
