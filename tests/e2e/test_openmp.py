"""OpenMP's regions and waits, and spin time, on programs that time themselves."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import chance
from sepia_cli import ROOT, TIMEOUT
from test_ranks import LAUNCHERS, launch

SOURCES = ROOT / "tests/openmp_workloads"
COMPILERS = {"libgomp": "gcc", "libomp": "clang"}
SLOW = bool(os.environ.get("SEPIA_SLOW_TESTS"))
slow = pytest.mark.skipif(not SLOW, reason="SEPIA_SLOW_TESTS is not set")


def environment(policy="passive", **more):
    return {**os.environ, "OMP_WAIT_POLICY": policy, "OMP_NUM_THREADS": "2", **more}


def compile_to(output, compiler, source, *flags):
    if not output.exists():
        subprocess.run([compiler, "-O2", "-g", "-o", output, SOURCES / source, *flags], check=True)
    return output


@pytest.fixture(scope="module")
def built(lasting):
    return lambda source, runtime, *flags: compile_to(
        lasting.directory / "-".join([source, runtime, *flags]).replace("/", "_"), COMPILERS[runtime], f"{source}.c",
        "-fopenmp", *flags)


@pytest.fixture(params=COMPILERS)
def runtime(request):
    return request.param


def follow(sepia, *command, policy="passive", options=(), **more):
    return sepia.collect(*command, analysis="threading", options=["-q", *options], env=environment(policy, **more))


def line_of(mark):
    lines = (SOURCES / "timed.c").read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if line.endswith(f"// {mark}"))


def timed(seconds, result):
    """The workload reads the same clock, a few instructions apart, where it may lose its CPU."""
    return pytest.approx(seconds, abs=chance.LONGEST_UNREPORTED_STALL + 0.02 * seconds + result.stolen)


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_work_of_three_to_one_is_a_third_of_imbalance(sepia, built, runtime, policy):
    result = follow(sepia, built("timed", runtime), "uneven", policy=policy)
    report, own = result.report("openmp"), result.printed_figures()
    [region] = report["rows"]
    assert (region["function"], region["source_line"]) == ("uneven", line_of("uneven"))
    assert (region["instances"], region["threads"]) == (5, 2)
    assert region["elapsed_seconds"] == timed(own["elapsed"], result)
    assert region["gain_seconds"] == timed(own["gain"], result)
    assert region["imbalance_percent"] == pytest.approx(100 * own["gain"] / own["elapsed"], abs=3)
    # The process also has to start and to end.
    assert own["serial"] <= report["serial_seconds"] <= result.summary()["elapsed_seconds"] - region["elapsed_seconds"]
    assert "libsepia" not in result.folded("--filter", "stack=work_until")

    # Under the active policy the second thread goes on spinning while the first sleeps at the end.
    spin = sum(row["spin_seconds"] for row in result.report("threading")["rows"])
    in_regions = result.report("summary", "--time-filter", f":{result.summary()['elapsed_seconds'] - 0.1}")
    assert spin == pytest.approx(result.summary()["spin_seconds"], abs=0.02)
    assert in_regions["spin_seconds"] == (result.about(own["outside"], stretches=5) if policy == "active" else
                                          chance.Between(0, 0.01 + result.stolen))
    # The region's body also calls the runtime, which is rightly overhead. So only the work's own samples are judged.
    assert result.seconds_by_function("self", "--filter", "cpu-time=effective")["work_until"] > 0
    assert result.seconds_by_function("self", "--filter", "cpu-time!=effective").get("work_until", 0) == 0


def test_imbalance_counts_at_each_barrier_though_the_totals_are_even(sepia, built, runtime):
    result = follow(sepia, built("timed", runtime), "phases")
    report, own = result.report("openmp"), result.printed_figures()
    assert report["rows"][0]["gain_seconds"] == timed(own["first"] + own["second"], result)
    waits = {row["kind"]: row for row in report["waits"]}
    assert (waits["barrier"]["source_line"], waits["barrier"]["calls"]) == (line_of("between"), 2)
    assert waits["end of region"]["seconds"] == timed(2 * own["second"], result)
    advice = [row for row in result.report("advice")["rows"] if row["kind"] == "openmp-imbalance"]
    assert [row["function"] for row in advice] == ["phases"]
    trace = result.write("export", "trace").read_bytes()
    assert f"barrier in phases (timed.c:{line_of('between')})".encode() in trace


def test_tasks_that_run_inside_a_barrier_are_work(sepia, built, runtime):
    result = follow(sepia, built("timed", runtime), "tasks")
    [region], worked = result.report("openmp")["rows"], result.printed_figures()["worked"]
    assert region["work_seconds"] == timed(worked, result)
    assert 2 * region["gain_seconds"] <= 2 * region["elapsed_seconds"] - worked


def test_locks_have_their_lines_calls_and_waiting(sepia, built, runtime):
    result = follow(sepia, built("timed", runtime), "locks")
    waits, own = result.report("openmp")["waits"], result.printed_figures()
    for kind, calls in (("critical", 10), ("lock", 6000)):
        [row] = [row for row in waits if row["kind"] == kind and abs(row["source_line"] - line_of(kind)) <= 1]
        assert (row["function"], row["calls"], row["seconds"]) == ("locks", calls, timed(own[kind], result))


@pytest.mark.parametrize("runtime, backend", [
    ("libgomp", "perf"), ("libomp", "timer"),
    pytest.param("libgomp", "timer", marks=slow), pytest.param("libomp", "perf", marks=slow)])
def test_brief_regions_are_counted_exactly_in_a_small_result(ordinary_user, built, runtime, backend):
    program = shutil.copy(built("timed", runtime), ordinary_user.directory / "timed")
    result = follow(ordinary_user, program, "brief", 30000, 1, options=["--backend", backend], OMP_NUM_THREADS="1")
    report = result.report("openmp")
    assert [(row["source_line"], row["instances"]) for row in report["rows"]] == [(line_of("brief"), 30000)]
    assert result.query("SELECT sum(length(data)) FROM chunks WHERE kind = 'openmp'")[0][0] < 30000


def test_a_region_that_is_reached_by_a_jump_has_its_own_line(sepia, built, runtime):
    [region] = follow(sepia, built("timed", runtime), "jumping").report("openmp")["rows"]
    assert (region["function"], region["source_line"]) == ("jumping", line_of("jumping"))


def test_a_region_that_never_ends_is_not_serial_time(sepia, built, runtime):
    result = follow(sepia, built("timed", runtime), "endless")
    report = result.report("openmp")
    [region] = report["rows"]
    assert (region["unfinished"], region["instances"], region["imbalance_percent"]) == (True, 1, None)
    assert 0.3 <= region["elapsed_seconds"] <= result.summary()["elapsed_seconds"] - report["serial_seconds"]


def assert_same_output(sepia, *command, **more):
    alone = subprocess.run(command, capture_output=True, text=True, env=environment(**more), timeout=TIMEOUT,
                           cwd=sepia.directory, check=True)
    result = follow(sepia, *command, **more)
    assert (result.process.stdout, result.process.stderr) == (alone.stdout, alone.stderr)
    return result


def test_every_construct_computes_what_it_does_alone(sepia, built, runtime):
    report = assert_same_output(sepia, built("answers", runtime)).report("openmp")
    regions = [row for row in report["rows"] if row["function"] == "loops"]
    assert [(row["instances"], row["threads"]) for row in regions] == [(1, 2)] * 10
    assert {"barrier", "taskwait", "critical", "lock", "ordered"} <= {row["kind"] for row in report["waits"]}
    assert any(row["nested"] for row in report["rows"])


def test_gccs_code_on_llvms_runtime_is_counted_once(sepia, built):
    libomp = subprocess.check_output(["clang", "-print-file-name=libomp.so.5"], text=True).strip()
    report = follow(sepia, built("timed", "libgomp"), "brief", 100, LD_PRELOAD="", LD_LIBRARY_PATH=str(
        link_as(libomp, sepia.directory / "libgomp.so.1").parent)).report("openmp")
    assert [(row["function"], row["instances"]) for row in report["rows"]] == [("brief", 100)]


def link_as(target, link):
    link.symlink_to(target)
    return link


@pytest.fixture(scope="module")
def wheels(lasting):
    """Libraries that each bring a libgomp under another name, and one with LLVM's runtime."""
    folder = lasting.directory
    libgomp = Path(subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()).read_bytes()
    for name, more in (("a", []), ("b", ["-DAT_LOADING"])):
        own = folder / f"libgomp-{name}.so"
        own.write_bytes(libgomp.replace(b"libgomp.so.1\0", own.name.encode() + b"\0"))
        compile_to(folder / f"{name}.o", "gcc", "plugin.c", "-c", "-fPIC", "-fopenmp", f"-DTEAM=team_{name}", *more)
        subprocess.run(["gcc", "-shared", "-o", folder / f"{name}.so", folder / f"{name}.o", own, "-Wl,-z,lazy",
                        f"-Wl,-rpath,{folder}"], check=True)
    compile_to(folder / "c.so", "clang", "plugin.c", "-shared", "-fPIC", "-fopenmp", "-DTEAM=team_c")
    return compile_to(folder / "host", "gcc", "host.c", f"-Wl,-rpath,{folder}")


@pytest.mark.parametrize("loading", ["now:a.so now:b.so", "lazy:a.so lazy:b.so", "now:a.so global:b.so",
                                     "lazy:a.so global:b.so", "global:b.so now:a.so"])
def test_each_library_keeps_the_runtime_that_it_was_bound_to(sepia, wheels, loading):
    result = assert_same_output(sepia, wheels, "probe", "now:c.so", *loading.split(), "call:team_a", "call:team_b",
                                "call:team_c")
    assert result.printed_figures() == {"probe": 0, "team_a": 6, "team_b": 6, "team_c": 6}
    assert {row["function"]: row["instances"] for row in result.report("openmp")["rows"]} == {
        "team_a": 1, "team_b": 2, "team_c": 1}


def test_the_programs_own_tool_comes_first(sepia, built):
    tool = compile_to(sepia.directory / "tool.so", "gcc", "own_tool.c", "-shared", "-fPIC")
    result = follow(sepia, built("timed", "libomp"), "brief", OMP_TOOL_LIBRARIES=str(tool))
    report = result.report("openmp")
    assert "the tool runs" in result.process.stdout
    assert report["rows"] == [] and report["serial_seconds"] is None and "one tool" in json.dumps(report["warnings"])


OTHER_BUILDS = {"static": ["gcc", "-static"], "32-bit": ["gcc", "-m32"], "musl": ["musl-gcc"], "setuid": ["gcc"],
                "address": ["gcc", "-fsanitize=address"], "thread": ["clang", "-fsanitize=thread"]}


@pytest.mark.parametrize("build", OTHER_BUILDS)
def test_other_kinds_of_program_run_as_they_do_alone(ordinary_user, build):
    compiler, *flags = OTHER_BUILDS[build]
    program = compile_to(ordinary_user.directory / "host", compiler, "host.c", "-w", *flags)
    program.chmod(0o4755 if build == "setuid" else 0o755)
    for name, command in (("direct", [program, "probe"]), ("child", ["sh", "-c", f"{program} probe; true"])):
        done = ordinary_user.collect(*command, analysis="threading", options=["-q"], result=name).process
        assert (done.stdout, "preload" in done.stderr.lower()) == ("probe 0\n", False)


@slow
@pytest.mark.parametrize("sanitizer", ["address", "undefined"])
def test_a_sanitized_program_is_followed(sepia, built, runtime, sanitizer):
    report = follow(sepia, built("timed", runtime, f"-fsanitize={sanitizer}"), "brief", 10).report("openmp")
    assert [row["instances"] for row in report["rows"]] == [10]


def test_runtimes_off_preloads_nothing(sepia):
    result = follow(sepia, "cat", "/proc/self/maps", options=["--runtimes", "off"])
    assert "libc" in result.process.stdout and "libsepia-openmp" not in result.process.stdout


def test_spin_locks_spin_and_a_walk_along_a_list_does_not(sepia):
    result = sepia.collect(compile_to(sepia.directory / "spin", "gcc", "spin_locks.c", "-pthread"))
    rows = {row["function"]: row for row in result.report("hotspots")["rows"]}
    for function in ("pthread_spin_lock", "with_pause", "with_exchange"):
        assert rows[function]["spin_seconds"] == result.about(result.printed_figures()[function])
    assert rows["walk_list"]["self_seconds"] > 0 and rows["walk_list"]["spin_seconds"] == 0
    grouped = result.report("hotspots", "--group-by", "cpu-time")["rows"]
    by_use = {row["cpu-time"]: row["self_seconds"] for row in grouped}
    assert by_use["spin"] == pytest.approx(result.summary()["spin_seconds"])
    charged = result.report("summary", "--call-stack-mode", "user-only")
    assert charged["spin_seconds"] == pytest.approx(by_use["spin"])


@pytest.mark.parametrize("library", ["mpich", pytest.param("openmpi", marks=slow)])
def test_a_hybrid_job_has_both_levels(sepia, library):
    program = compile_to(sepia.directory / "hybrid", f"mpicc.{library}", "hybrid.c", "-fopenmp")
    result = launch(sepia, [*LAUNCHERS[library], "-n", "2"], program, analysis="mpi-trace", options=["-q"],
                    env=environment())
    report = result.report("openmp")
    assert [row["instances"] for row in report["rows"]] == [6]
    assert [row["rank"] for row in report["ranks"]] == [0, 1]
    assert [row["instances"] for row in result.report("openmp", "--filter", "rank=1")["rows"]] == [1]
    assert "openmp-imbalance" in [row["kind"] for row in result.report("advice")["rows"]]
    assert {row["call"]: row["calls"] for row in result.report("mpi")["rows"]}["MPI_Recv"] == 1
    receiving = result.report("summary", "--filter", "stack=*MPI_Recv")
    assert receiving["spin_seconds"] == result.about(result.printed_figures()["receiving"])
