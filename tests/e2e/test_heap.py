"""`collect memory-consumption` and `report heap`, on programs whose use of memory is known.

A stated error is two standard deviations, so four times that is missed less than once in 10^12 runs.
"""

import json
import os
import re
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from planted_flaws import findings
from sepia_cli import MAIN, ROOT, TIMEOUT, WORKLOADS, Result, Sepia, wait_until

MIB = 1 << 20
HEAP = WORKLOADS / "heap"
ANALYSIS = "memory-consumption"
EXACT = ["--sample-bytes", 1]
SLOW = os.environ.get("SEPIA_SLOW_TESTS") == "1"
JEMALLOC, TCMALLOC = "libjemalloc.so.2", "libtcmalloc_minimal.so.4"
FAMILY = {"by_malloc": MIB, "by_calloc": 2 * MIB, "by_realloc": 3 * MIB, "by_reallocarray": 4 * MIB,
          "by_aligned_alloc": 5 * MIB, "by_memalign": 6 * MIB, "by_valloc": 7 * MIB, "by_posix_memalign": 8 * MIB,
          "by_strdup": 10, "not_resized": 9 * MIB}


@pytest.fixture
def sepia(directory):
    """This analysis needs no right to sample."""
    return Sepia(directory)


def collect(sepia, *command, options=EXACT, **more):
    return sepia.collect(*command, analysis=ANALYSIS, options=options, **more)


def sites(report, figure="live_bytes", memory="heap", prefix=""):
    return {row["function"]: row[figure] for row in report["rows"]
            if row["memory"] == memory and row[figure] and row["function"].startswith(prefix)}


def within(report, expected, figure="live_bytes"):
    found = sites(report, figure)
    return {name: found.get(name, 0) for name in expected}


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return collect(Sepia(tmp_path_factory.mktemp("heap")), HEAP, "family")


def test_each_call_of_the_family_is_charged_to_its_caller_by_an_ordinary_user(sepia):
    user = sepia.as_ordinary_user()
    printed = user.run("collect", ANALYSIS, *EXACT, "--", user.copy_workload("heap"), "family").stderr
    assert re.search(r"Held at the peak.*\n.*\n *100.0 MiB .* given_back\n", printed)
    result = Result(user, "r000mc")
    report = result.report("heap")
    assert sites(report) == FAMILY
    assert report["live_bytes"] == sum(FAMILY.values()) and report["live_error_bytes"] == 0
    assert report["peak_bytes"] == report["live_bytes"] - 9 * MIB + 100 * MIB
    assert sites(report, "allocated_bytes")["by_malloc"] == 2 * MIB
    assert report["warnings"] == [] and result.summary()["complete_stacks"] == 1


def test_every_report_and_export_takes_the_weights(family):
    totals = family.report("heap")
    for weight in ("allocated", "peak", "live"):
        expected = totals[f"{weight}_bytes"]
        for kind in ("hotspots", "top-down", "bottom-up", "callstacks"):
            assert family.report(kind, "--weight", weight)["total_bytes"] == expected
        assert family.stacks("--weight", weight).total() == expected
        assert f"\ntotals: {expected}\n" in family.write("export", "callgrind", "--weight", weight).read_text()
        assert " MiB in " in family.write("export", "svg", "--weight", weight).read_text()
        database = sqlite3.connect(":memory:")
        database.executescript(family.write("export", "sql", "--weight", weight).read_text())
        assert database.execute("SELECT sum(weight) FROM samples").fetchall() == [(expected,)]
    assert family.report("hotspots")["total_bytes"] == totals["peak_bytes"]
    assert family.stacks("--weight", "live").count(f"{MAIN};family;by_calloc") == 2 * MIB
    assert family.report("heap", "--filter", "stack=by_*alloc")["live_bytes"] == (1 + 2 + 3 + 5 + 7) * MIB
    assert "by_valloc" in family.sepia.run("report", "source", "-r", family.path, "--function", "by_valloc").stdout
    for command, kind in (("report", "html"), ("export", "trace"), ("report", "summary"), ("report", "hw-events")):
        assert family.write(command, kind).stat().st_size > 0


def test_pprof_reads_the_heaps_types(family):
    totals = family.report("heap")
    for weight, in_use in (("peak", "peak"), ("allocated", "live")):
        path = family.write("export", "pprof", "--weight", weight)
        raw = subprocess.run(["go", "tool", "pprof", "-raw", "-symbolize=none", path],
                             capture_output=True, text=True, check=True, timeout=TIMEOUT).stdout
        types = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"
        assert types in raw.replace("[dflt]", "")
        assert ("alloc" if weight == "allocated" else "inuse") + "_space/bytes[dflt]" in raw
        rows = re.findall(r"^ *(\d+) +(\d+) +(\d+) +(\d+):", raw, re.MULTILINE)
        assert [sum(map(int, column)) for column in zip(*rows)] == [
            totals[key] for key in ("allocated_blocks", "allocated_bytes", f"{in_use}_blocks", f"{in_use}_bytes")]


@pytest.mark.parametrize("block", [MIB, 1024] + [64] * SLOW)
@pytest.mark.parametrize("distance", [524288, 16384, 1])
def test_sites_hold_their_shares_beside_churn(sepia, block, distance):
    # Every small block is a record at a distance of 1, so the usual run has fewer.
    mebibytes = 500 if SLOW or distance > 1 or block == MIB else 10
    report = collect(sepia, HEAP, "shares", mebibytes, block, options=["--sample-bytes", distance]).report("heap")
    for name, tenths in (("sixty", 6), ("thirty", 3), ("ten", 1)):
        true = mebibytes * MIB * tenths // 10
        [row] = [row for row in report["rows"] if row["function"] == name]
        for weight in ("peak", "live", "allocated"):
            assert abs(row[f"{weight}_bytes"] - true) <= 4 * row[f"{weight}_error_bytes"]
            assert row[f"{weight}_error_bytes"] <= 4 * (true * (distance - 1)) ** 0.5
            if distance == 16384:  # That is 5.6 deviations of the smallest share.
                assert row[f"{weight}_bytes"] == pytest.approx(true, rel=0.1)
    assert "churn" not in sites(report)
    [churn] = [row for row in report["rows"] if row["function"] == "churn"]
    churned = 1000 * (200 * mebibytes + mebibytes * MIB // block)
    assert abs(churn["allocated_bytes"] - churned) <= 4 * churn["allocated_error_bytes"]
    assert abs(churn["allocated_blocks"] - churned // 1000) <= 4 * churn["allocated_error_blocks"]
    assert churn["short_lived_bytes"] > churn["allocated_bytes"] / 2


@pytest.mark.parametrize("allocator", ["", JEMALLOC, TCMALLOC])
def test_each_form_of_new_counts_once_under_any_allocator(sepia, allocator):
    expected = {"by_new": MIB, "by_array": 2 * MIB, "by_aligned": 3 * MIB, "by_nothrow": 4 * MIB, "by_vector": 5 * MIB,
                "by_small": 100, **({"by_rallocx": 7 * MIB} if allocator == JEMALLOC else {})}
    command = ["env", f"LD_PRELOAD={allocator}", WORKLOADS / "heap-new"]  # That replaces our own LD_PRELOAD.
    if allocator == JEMALLOC:
        command = [sepia.directory / "linked"]
        subprocess.run(["g++", "-O1", "-g", ROOT / "tests/heap_workloads/operator_new.cpp", "-o", *command,
                        f"-Wl,-z,now,--no-as-needed,-l:{JEMALLOC}"], check=True, timeout=TIMEOUT)
    report = collect(sepia, *command).report("heap")
    assert sites(report, prefix="by_") == expected
    assert within(report, expected, "allocated_bytes") == {name: 2 * size for name, size in expected.items()}
    assert report["mapped_allocated_bytes"] == 0 and report["warnings"] == []


@pytest.mark.parametrize("allocator", [JEMALLOC, TCMALLOC])
def test_sampling_is_fair_under_an_allocator_that_the_user_preloads(sepia, allocator):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", allocator)
        result = collect(sepia, HEAP, "shares", 100, 4096, options=["--sample-bytes", 65536])
    report = result.report("heap", "--filter", "stack=main")
    assert abs(report["live_bytes"] - 100 * MIB) <= 4 * report["live_error_bytes"] < 25 * MIB
    assert report["mapped_allocated_bytes"] == 0


def test_mapped_memory_is_kept_apart_and_counted_once(sepia):
    result = collect(sepia, HEAP, "mapped", options=[])
    report = result.report("heap")
    assert sites(report, memory="mapped") == {"maps_ten": 7 * MIB, "remaps_to_five": 5 * MIB, "commits_three": 3 * MIB,
                                              "breaks_four": 3 * MIB}
    assert (report["peak_bytes"], report["mapped_peak_bytes"]) == (100 * MIB, 19 * MIB)
    assert result.report("hotspots", "--event", "mapped", "--weight", "live")["total_bytes"] == 18 * MIB
    assert "--event mapped" in " ".join(result.report("hotspots")["notes"])


def test_memory_that_is_made_inaccessible_is_given_back(sepia):
    report = collect(sepia, HEAP, "decommits").report("heap")
    assert sites(report, memory="mapped") == {"commits_three": 3 * MIB}
    assert (report["mapped_peak_bytes"], report["mapped_allocated_bytes"]) == (103 * MIB, 1013 * MIB)


@pytest.mark.parametrize("way", ["munmap", "mremap", "unseen"])
def test_a_hole_between_a_fibres_stack_and_its_threads_is_not_read(sepia, way):
    assert sites(collect(sepia, WORKLOADS / "heap-awkward", "hole", way).report("heap"))["in_coroutine"] == 2 * MIB


@pytest.mark.parametrize("distance", [1, 4096])
def test_allocation_in_awkward_places_neither_hangs_nor_is_missed(sepia, distance):
    result = collect(sepia, WORKLOADS / "heap-awkward", options=["--sample-bytes", distance])
    report = result.report("heap")
    places = ("constructor", "destructor", "handler", "handler_on_own_stack", "coroutine", "small_thread",
              "exiting_thread", "vfork", "raw_fork", "deep_stack")
    assert sites(report, prefix="in_") == {f"in_{place}": MIB for place in places}
    assert "run_busy_thread" not in sites(report) and "on_tick" not in sites(report, memory="mapped")
    assert result.stacks("--weight", "live").count(f"{MAIN};(descend;){{151}}in_deep_stack") == MIB


def test_children_count_together_only_while_they_live(sepia):
    result = collect(sepia, HEAP, "children")
    report = result.report("heap", "--filter", "stack=main")
    assert report["peak_bytes"] == 101 * MIB
    assert within(result.report("heap"), ["given_back", "by_malloc", "by_valloc", "by_calloc"]) == {
        "given_back": 500 * MIB, "by_malloc": MIB, "by_valloc": 0, "by_calloc": 2 * MIB}
    by_process = result.report("heap", "--group-by", "process", "--weight", "live")["rows"]
    assert [row["live_bytes"] // MIB for row in by_process] == [100] * 5 + [3]
    for row in by_process[:5]:
        assert result.report("heap", "--filter", f"process={row['pid']}")["peak_bytes"] == 100 * MIB


def test_a_killed_target_keeps_its_heap(sepia):
    assert sites(collect(sepia, HEAP, "killed", options=[], status=137).report("heap")) == {"given_back": 100 * MIB}


def test_only_the_steady_leak_keeps_growing(sepia):
    result = collect(sepia, HEAP, "grows")
    # A busy machine may add a long, quiet end to the run.
    until_peak = ("--time-filter", f":{result.report('heap')['peak_seconds']}")
    assert list(sites(result.report("heap", *until_peak), "growth_bytes_per_second")) == ["leaks_steadily"]
    assert [(row["kind"], row["function"]) for row in findings(result.report("advice", *until_peak))] == [
        ("memory-growth", "leaks_steadily")]


def test_a_running_server_can_be_read_at_any_time_so_far(sepia):
    result = sepia.start(HEAP, "phases", analysis=ANALYSIS, options=["-q", "--sample-bytes", 4096])

    def has_written(condition):
        done = sepia.run("report", "heap", "-r", result.path, "--format", "json", status=None)
        return done.returncode == 0 and condition(json.loads(done.stdout))

    try:
        wait_until(lambda: has_written(lambda report: (report["resident_peak_bytes"] or 0) > 40 * MIB))
        holding = result.summary()["elapsed_seconds"]
        (sepia.directory / "go").touch()
        wait_until(lambda: has_written(lambda report: list(sites(report)) == ["by_calloc"]))
        then = result.report("heap", "--time-filter", f":{holding}")
        assert sites(then) == {"given_back": 100 * MIB}
        assert then["gap_bytes"] == then["resident_peak_bytes"] - 100 * MIB
        assert any("unfinished" in warning for warning in then["warnings"])
    finally:
        (sepia.directory / "go").touch()
        (sepia.directory / "end").touch()
        result.process.communicate(timeout=TIMEOUT)
    just_before = f"{holding - 0.0001}:{holding}"
    for weight, expected in (("live", 100 * MIB), ("peak", 100 * MIB), ("allocated", 0)):
        assert result.report("hotspots", "--weight", weight, "--time-filter", just_before)["total_bytes"] == expected


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_target_goes_on_without_its_collector_and_losses_are_told(sepia, fate):
    result = sepia.start(HEAP, "churns", 400_000, analysis=ANALYSIS, options=["-q", *EXACT])
    try:
        assert result.process.stdout.readline() == "ready\n"
        result.process.send_signal(fate)
        (sepia.directory / "go").touch()
        assert result.process.stdout.readline() == "done\n"
    finally:
        result.process.send_signal(signal.SIGCONT)
        result.process.communicate(timeout=TIMEOUT)
    if fate == signal.SIGSTOP:
        assert result.summary()["lost_samples"] > 0
        for kind in ("heap", "hotspots"):
            assert any("looks like a leak" in warning for warning in result.report(kind)["warnings"])


def test_a_target_outlives_a_collection_of_fixed_duration(sepia):
    result = sepia.start(HEAP, "churns", 400_000, analysis=ANALYSIS, options=["--duration", "0.2", *EXACT])
    try:
        assert any("Waiting for the command" in line for line in result.process.stderr)
    finally:
        (sepia.directory / "go").touch()
    assert result.process.communicate(timeout=TIMEOUT)[0] == "ready\ndone\n" and result.process.returncode == 0
    assert "churn" not in sites(result.report("heap"), "allocated_bytes")


def test_a_region_keeps_its_own_blocks(sepia):
    report = collect(sepia, HEAP, "family", options=[*EXACT, "--region", "by_valloc"]).report("heap")
    assert sites(report) == {"by_valloc": 7 * MIB}


def test_ranks_add_up_and_can_be_told_apart(sepia):
    for rank in (0, 1):
        launched = sepia.under("env", f"OMPI_COMM_WORLD_RANK={rank}", "OMPI_COMM_WORLD_SIZE=2", "PMIX_NAMESPACE=job")
        launched.run("collect", ANALYSIS, "-r", "job", *EXACT, "--", HEAP, "shares", 10 + 10 * rank, MIB)
    job = Result(sepia, "job")
    assert sites(job.report("heap"))["sixty"] == 18 * MIB
    assert {row["rank"]: row["live_bytes"] for row in job.report("heap", "--group-by", "rank")["rows"]} == {
        0: 10 * MIB, 1: 20 * MIB}


def test_diff_fails_on_more_memory_alone(sepia):
    for name, mebibytes in (("base", 500), ("same", 500), ("more", 700)):
        collect(sepia, HEAP, "shares", mebibytes, 65536, result=name, options=["--sample-bytes", 32768])
    for weight in ("allocated", "peak", "live"):
        failed = sepia.run("diff", "base", "more", "--weight", weight, "--fail-above", 10, status=1)
        assert "More memory" in failed.stdout
        sepia.run("diff", "base", "same", "--weight", weight, "--fail-above", 10)
    sepia.run("diff", "more", "base", "--fail-above", 10)


PYTHON = """
def small_objects():
    return [bytes(167) for _ in range(100_000)]
def one_buffer():
    return bytearray(30 << 20)
def churns():
    for _ in range(100_000):
        bytes(167)
kept = small_objects(), churns(), one_buffer()
import os
os._exit(0)
"""


def test_pythons_objects_are_charged_to_its_functions_and_their_pools_are_not_counted_again(sepia):
    (sepia.directory / "holds.py").write_text(PYTHON)
    result = collect(sepia, "/usr/bin/python3", "-S", "holds.py", options=["--sample-bytes", 65536])
    report = result.report("heap")
    held = {row["function"]: row for row in report["rows"]}
    [small] = [row for name, row in held.items() if name.startswith("small_objects") and row["live_bytes"] > MIB]
    assert abs(small["live_bytes"] - 100_000 * 208) <= 4 * small["live_error_bytes"]  # With the list's pointer.
    assert held["one_buffer"]["live_bytes"] == pytest.approx(30 * MIB, rel=0.02)
    assert held["one_buffer"]["stack"].index("<module>") < held["one_buffer"]["stack"].index("one_buffer")
    assert held["churns"]["short_lived_bytes"] > 10 * MIB > held["churns"]["live_bytes"]
    assert report["mapped_peak_bytes"] < MIB


LANGUAGES = {
    "holds.rs": (["rustc", "-O", "-g"], """
#[inline(never)]
fn holder() -> Vec<u8> { Vec::with_capacity(3 << 20) }
fn main() { let kept = holder(); println!("{:p}", kept.as_ptr()); std::mem::forget(kept); }
""", "holds::holder"),
    "holds.f90": (["gfortran", "-O1", "-g", "-fno-inline"], """
module store
  real(8), allocatable :: kept(:)
contains
  subroutine holder()
    allocate(kept(3 * 131072))
  end subroutine
end module
use store
call holder()
end
""", "store::holder")}


@pytest.mark.parametrize("source", LANGUAGES)
def test_other_languages_name_the_users_function(sepia, source):
    compiler, text, function = LANGUAGES[source]
    (sepia.directory / source).write_text(text)
    subprocess.run([*compiler, source, "-o", "holds"], cwd=sepia.directory, check=True, timeout=TIMEOUT)
    assert sites(collect(sepia, "./holds").report("heap"))[function] == 3 * MIB


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitizers_allocator_is_like_any_other(sepia, sanitizer):
    (sepia.directory / "holds.c").write_text("#include <stdlib.h>\nvoid* kept;\nint main() { kept = malloc(12345); }")
    subprocess.run(["gcc", f"-fsanitize={sanitizer}", "holds.c", "-o", "holds"], cwd=sepia.directory, check=True)
    # Where addresses are very random, a sanitizer now and then finds no room for itself.
    assert sites(collect(sepia, "setarch", "-R", "./holds").report("heap"))["main"] == 12345


def test_what_cannot_be_seen_is_said(sepia):
    own = collect(sepia, WORKLOADS / "heap-own", result="own")
    assert own.report("heap")["mapped_live_bytes"] == 24 * MIB
    unseen = {"a malloc of its own": own,
              "heap-static is not seen": collect(sepia, "sh", "-c", f"{HEAP}-static family; true", result="static"),
              "heap is not seen": collect(sepia, "env", "-i", HEAP, "family", result="cleared"),
              "seccomp filter": collect(sepia, WORKLOADS / "heap-awkward", "sandbox", result="sandboxed")}
    for words, result in unseen.items():
        assert words in " ".join(result.process.stderr.split())
        for kind in ("heap", "hotspots"):
            assert any(words in warning for warning in result.report(kind)["warnings"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a program as another user")
@pytest.mark.parametrize("wrapper, mode", [
    ("setpriv --reuid=65534 --regid=65534 --clear-groups", 0o755), ("setpriv --euid=65534", 0o755),
    ("unshare --ipc", 0o755), ("env", 0o4755), ("env", 0o2755)], ids=["user", "euid", "ipc", "setuid", "setgid"])
def test_a_child_that_cannot_reach_the_collector_is_named(sepia, wrapper, mode):
    if subprocess.run([*wrapper.split(), "true"], capture_output=True).returncode != 0:
        pytest.skip(f"{wrapper} is not allowed here")
    if mode != 0o755 and "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("under no_new_privs, setuid and setgid have no effect")
    sepia.as_ordinary_user()  # For a copy of the library that anyone can read.
    child = sepia.copy_workload("heap")
    os.chown(child, 65534, 65534)
    child.chmod(mode)
    report = collect(Sepia(sepia.directory, sepia.directory / "bin"), *wrapper.split(), child, "family").report("heap")
    assert any("heap is not seen" in warning and "as another user" in warning for warning in report["warnings"])


@pytest.mark.parametrize("call", ["system", "popen"])
def test_a_shell_that_is_started_with_another_preload_is_named(sepia, call):
    report = collect(sepia, HEAP, "shell", call, f"{HEAP} family").report("heap")
    assert any("of sh is not seen" in warning for warning in report["warnings"])


@pytest.mark.parametrize("arguments, words", [
    ([ANALYSIS, "--", f"{HEAP}-static"], "is statically linked"),
    ([ANALYSIS, "--pid", os.getpid()], "Start the program under it"),
    ([ANALYSIS, "--system-wide"], "Start the program under it"),
    ([ANALYSIS, "--continuous", "--", "true"], "leave out --continuous"),
    ([ANALYSIS, "-F", 100, "--", "true"], "use --sample-bytes"),
    ([ANALYSIS, "--stacks", "none", "--", "true"], "leave out --stacks none"),
    ([ANALYSIS, "--sample-bytes", 0, "--", "true"], "--sample-bytes"),
    (["hotspots", "--sample-bytes", 1, "--", "true"], "goes with: collect memory-consumption"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusals_name_the_fix_and_leave_no_result(sepia, arguments, words):
    assert words in sepia.run("collect", *arguments, status=125).stderr
    assert list(sepia.directory.iterdir()) == []


def test_weights_that_a_result_lacks_are_refused(family, lasting):
    timed = lasting.collect("true", result="timed-true")
    for result, arguments, words in ((family, ["hotspots", "--weight", "cpu"], "no CPU time"),
                                     (timed, ["hotspots", "--weight", "peak"], ANALYSIS), (timed, ["heap"], ANALYSIS)):
        assert words in result.sepia.run("report", *arguments, "-r", result.path, status=125).stderr


def test_vtunes_spelling_collects_and_reports(sepia):
    sepia.run("-collect", ANALYSIS, "-knob", "mem-object-size-min-thres=32", "--", HEAP, "family")
    sheet = sepia.run("-report", "hotspots", "-r", "r000mc", "-format", "csv", "-csv-delimiter", "comma").stdout
    assert sheet.startswith("Function,Memory Consumption") and f"\ngiven_back,{100 * MIB}," in sheet
