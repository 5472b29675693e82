"""--region, the ITT API, sepia.h and JIT names, on programs whose CPU times are known by construction."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import chance
from sepia_cli import ROOT, TIMEOUT

SOURCES = ROOT / "tests" / "region_workloads"
BUILT = ROOT / "build" / "tests" / "region_workloads"
SCENE = BUILT / "scene"
ITT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sepia" / "ittapi"


def said(summary):
    return " ".join(summary["warnings"] + summary["notes"])


def seconds_by(key, result, *options):
    return {row[key]: row["self_seconds"] for row in result.report("hotspots", "--group-by", key, *options)["rows"]}


def span_counts(summary):
    return {(row["kind"], row["name"]): row["count"] for row in summary["spans"]}


@pytest.fixture(scope="session")
def build_with_itt(tmp_path_factory):
    library = ITT / "lib" / "libittnotify.a"
    if not library.exists():
        if not shutil.which("micromamba"):
            pytest.skip("Intel's libittnotify.a is not in Debian 12, and there is no micromamba to install it")
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", ITT, "--override-channels", "-c", "conda-forge",
                        "--no-deps", "ittapi-static"], timeout=TIMEOUT, check=True)

    def build(name):
        program = tmp_path_factory.mktemp("itt") / name
        subprocess.run(["cc", "-O2", "-DUSE_ITT", "-D_GNU_SOURCE", "-I", ROOT, "-isystem", ITT / "include",
                        SOURCES / f"{name}.c", library, "-pthread", "-ldl", "-o", program], check=True)
        return program
    return build


@pytest.fixture(scope="session", params=["sepia.h", "itt"])
def annotated(request):
    return request.getfixturevalue("build_with_itt")("annotated") if request.param == "itt" else BUILT / "annotated"


@pytest.mark.parametrize("names, due", [(["render"], 0.3), (["art::Scene::render(int)"], 0.2),
                                        (["Scene::render(char const*)", "prepare"], 0.3)])
def test_a_region_keeps_its_overloads_recursion_and_threads(sepia, names, due):
    result = sepia.collect(SCENE, options=[word for name in names for word in ("--region", name)])
    summary = result.summary()
    assert result.stacks().share(r".*;(?:art::Scene::render|prepare)") == 1
    assert summary["region_seconds"] == result.about(due, stretches=3) and summary["region_calls"] is None
    assert summary["left_out_seconds"] == result.about(0.5 - due, stretches=3)
    assert summary["cpu_time_coverage"] == result.whole_coverage(threads=2)
    assert "calls unknown" in result.process.stderr


def test_a_region_may_be_in_a_plugin_of_a_child(sepia):
    result = sepia.collect(SCENE, BUILT / "scene-plugin.so", options=["--region", "apply_filter"])
    assert result.stacks().share(".*;apply_filter") == 1
    assert result.summary()["region_seconds"] == result.about(0.2)


def test_samples_that_cannot_be_decided_are_reported(sepia):
    result = sepia.collect(SCENE, "deep", options=["--region", "far_above"])
    summary = result.summary()
    assert summary["undecided_samples"] * summary["region_seconds"] / summary["samples"] == result.about(0.1)
    assert any("truncated stack" in warning for warning in summary["warnings"])


@pytest.mark.parametrize("name, status, words", [
    ("rendr", 125, "nearest names are: render"),
    ("render(long)", 125, "art::Scene::render(int)"),
    ("apply_filter", 125, "no function 'apply_filter'"),
    ("always_inlined", 125, "was inlined into main"),
    ("sometimes_inlined", 0, "also inlined into main"),
    ("never_called", 0, "never sampled"),
])
def test_a_region_that_gives_nothing_is_explained(sepia, name, status, words):
    result = sepia.collect(SCENE, "brief", options=["--region", name], status=status)
    assert words in " ".join(result.process.stderr.split())
    assert words in said(result.summary())


@pytest.mark.parametrize("arguments, words", [(["hotspots", "--stacks", "none", "--region", "f"], "--stacks none"),
                                              (["events", "-e", "task-clock", "--count", "--region", "f"], "--count"),
                                              (["hotspots", "--region", " "], "a function's name")])
def test_a_region_is_refused_where_it_cannot_work(sepia, arguments, words):
    assert words in sepia.run("collect", *arguments, "--", "true", status=125).stderr


def test_millisecond_regions_are_exact_from_a_paused_start(sepia, annotated):
    result = sepia.collect(annotated, "regions", options=["--start-paused", "-F", "4000"])
    summary = result.summary()
    # The rest is in the calls that resume and pause.
    assert result.stacks("--weight", "samples").share(".*;inside") == chance.at_least(0.97, summary["samples"])
    assert summary["sampled_seconds"] == result.about(float(result.process.stdout), stretches=600)
    # A long pause stops the sampling, so some of the time between regions is not even sampled.
    assert summary["left_out_seconds"] == result.about(0.3, stretches=600).widened(0.1)
    assert summary["cpu_time_coverage"] == result.whole_coverage()


def test_tasks_nest_and_are_a_key(sepia, annotated):
    result = sepia.collect(annotated, "tasks")
    assert seconds_by("task", result) == {"outer": result.about(0.1, 4), "inner": result.about(0.2, 4),
                                          "side": result.about(0.1), "[no task]": result.about(0.1, 2)}
    assert set(seconds_by("task", result, "--filter", "task=out*")) == {"outer", "inner"}
    assert set(seconds_by("task", result, "--filter", "task!=*")) == {"[no task]"}
    assert set(seconds_by("task", result, "--filter", "task=[no task]")) == {"[no task]"}
    assert set(seconds_by("thread", result, "--filter", "task=side")) == {"a worker with a name of over 15 bytes"}

    summary = result.summary()
    assert span_counts(summary) == {("task", "outer"): 4, ("task", "inner"): 4, ("task", "side"): 1,
                                    ("frame", "turn"): 4}
    elapsed = {row["name"]: row["elapsed_seconds"] for row in summary["spans"]}
    assert 0.2 <= elapsed["inner"] <= elapsed["outer"] - 0.1 and elapsed["turn"] <= summary["elapsed_seconds"]


def test_forked_and_execed_children_have_their_own_tasks(sepia, annotated):
    result = sepia.collect(annotated, "children")
    seconds = seconds_by("task", result)
    assert seconds.pop("cut short", 0) == result.about(0)
    assert seconds == {name: result.about(0.1) for name in ("parent", "forked", "execed", "[no task]")}


def test_a_detach_ends_the_collection_but_not_the_target(sepia, annotated):
    result = sepia.collect(annotated, "detach", status=7)
    assert result.stacks().count(".*;outside") == 0
    assert result.summary()["sampled_seconds"] == result.about(0.1)


def test_announced_code_has_the_name_of_its_own_time(sepia, annotated):
    result = sepia.collect(annotated, "generated")
    seconds = seconds_by("function", result)
    assert (seconds["first tier"], seconds["second tier"]) == (result.about(0.1), result.about(0.2))


def test_a_target_outlives_its_collector(sepia, annotated):
    with sepia.start(annotated, "flood", options=["--start-paused"], stdin=subprocess.PIPE).process as collector:
        assert collector.stdout.readline() == "ready\n"
        collector.kill()
        assert collector.communicate("", timeout=TIMEOUT)[0] == "done\n"


def test_annotations_beyond_the_buffer_are_counted_as_lost(sepia):
    result = sepia.start(BUILT / "annotated", "flood", stdin=subprocess.PIPE)
    with result.process as collector:
        assert collector.stdout.readline() == "ready\n"
        collector.send_signal(signal.SIGSTOP)
        try:
            collector.stdin.close()
            assert collector.stdout.readline() == "done\n"
        finally:
            collector.send_signal(signal.SIGCONT)
    summary = result.summary()
    (lost,) = [int(note.split()[0]) for note in summary["notes"] if "annotations were lost" in note]
    assert 2 * span_counts(summary)["task", "flood"] + lost == pytest.approx(800_000, abs=2)


def test_counts_leave_out_the_targets_pauses(sepia):
    done = sepia.run("collect", "events", "-e", "task-clock", "--count", "--start-paused", "-r", "result", "--",
                     BUILT / "annotated", "phase", status=None)
    if done.returncode != 0 and "perf" in done.stderr:
        pytest.skip("counting needs perf_event_open")
    counted = sepia.run("report", "summary", "-r", "result", "--format", "csv").stdout.splitlines()[1].split(",")[0]
    assert float(counted) / 1e9 == chance.cpu_time(0.1, gap=0, stolen=chance.stolen_seconds() - sepia.stolen_before)


def test_the_rest_of_itt(sepia, build_with_itt):
    summary = sepia.collect(build_with_itt("itt_details")).summary()
    assert span_counts(summary) == {("task", "one"): 1, ("task", "other"): 1, ("region", "phase"): 1,
                                    ("frame", "submitted"): 1}
    assert [row["mean_ms"] for row in summary["spans"] if row["kind"] == "frame"] == [pytest.approx(2)]


def test_a_users_own_itt_library_is_left_alone(sepia):
    result = sepia.collect("printenv", "INTEL_LIBITTNOTIFY64", env={**os.environ, "INTEL_LIBITTNOTIFY64": "/own.so"})
    assert result.process.stdout == "/own.so\n"
    assert "INTEL_LIBITTNOTIFY64 was left as it was" in said(result.summary())


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11", "clang -xc -std=c11", "cc -xc -static",
                                      "cc -xc -DSEPIA_DISABLE"])
def test_the_header_needs_no_linking_and_no_profiler(sepia, directory, compiler):
    source = '#include "sepia.h"\nint main(void) { sepia_task_begin("t"); sepia_task_end(); return 0; }\n'
    subprocess.run([*compiler.split(), "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wl,--fatal-warnings", "-I",
                    ROOT / "runtime", "-", "-o", directory / "program"], input=source, text=True, check=True)
    assert subprocess.run([directory / "program"]).returncode == 0
    is_silent = "-static" in compiler or "DISABLE" in compiler
    assert span_counts(sepia.collect(directory / "program").summary()) == ({} if is_silent else {("task", "t"): 1})


@pytest.mark.parametrize("flag", ["--perf-prof", "--perf-basic-prof"])
def test_node_names_its_functions(sepia, flag):
    if not shutil.which("node"):
        pytest.skip("Node.js is not installed")
    script = """function grind(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
                const start = process.cpuUsage();
                while (process.cpuUsage(start).user < 400000) grind(2e6);
                console.log(process.pid);"""
    result = sepia.collect("node", flag, "--no-turbo-inlining", "-e", script, options=["--runtimes", "off"])
    Path(f"/tmp/perf-{result.process.stdout.strip()}.map").unlink(missing_ok=True)
    seconds = seconds_by("function", result, "--filter", "module=[jit]")
    in_grind = sum(time for name, time in seconds.items() if "grind" in name)
    # Of its 0.4 s, Node.js spends some in its interpreter and its compiler.
    assert in_grind > 0.25 and in_grind / sum(seconds.values()) == chance.at_least(0.96, 1000 * sum(seconds.values()))
