"""`sepia import` on what this machine's `perf record` writes, with perf's own reading as the oracle."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from pytest import approx

from perf_data_files import ImportedRecording
from real_programs import compiler
from sepia_cli import MAIN, TIMEOUT, WORKLOADS

pytestmark = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")

SHARES = [WORKLOADS / "shares-bfd-pie", "0.25"]
DWARF = ["--call-graph", "dwarf"]


@pytest.fixture(autouse=True)
def own_cache(directory, monkeypatch):
    """perf keeps copies of the programs in ~/.debug."""
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)


def perf(sepia, *arguments):
    done = subprocess.run(["perf", *arguments], cwd=sepia.directory, capture_output=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def record(sepia, command, *options, event="cpu-clock:u", cached=False, piped=False):
    cache = [] if cached else ["--no-buildid-cache"]
    output = perf(sepia, "record", "-q", "--no-bpf-event", "-e", event, "-F", "1000", *cache,
                  "-o", "-" if piped else "recorded", *options, "--", *command)
    if piped:
        (sepia.directory / "recorded").write_bytes(output)


def perfs_samples(sepia, fields):
    """The words that `perf script` prints for each."""
    script = perf(sepia, "script", "-G", "-F", fields, "-i", "recorded").decode()
    return [tuple(line.split()) for line in script.splitlines()]


def perfs_functions(sepia):
    counts = Counter(words[1] for words in perfs_samples(sepia, "ip,sym"))
    return {name: counts[name] for name in ("sixty", "thirty", "ten")}


@pytest.mark.parametrize("options, piped", [([], False), ([], True), (["-z"], False), (["-z"], True),
                                            (["--buildid-mmap"], False), (["--threads"], False)],
                         ids=["file", "pipe", "compressed", "compressed pipe", "build ids in mappings", "directory"])
def test_stack_dumps_give_perfs_functions_under_their_true_callers(sepia, options, piped):
    record(sepia, SHARES, *DWARF, *options, piped=piped)
    result = ImportedRecording(sepia, "recorded")
    stacks = result.stacks("--weight", "samples")
    assert stacks.total() == len(perfs_samples(sepia, "tid")) > 100
    assert {name: stacks.count(f"{MAIN};call_{name};{name}") for name in ("sixty", "thirty", "ten")} == perfs_functions(
        sepia)
    summary = result.summary()
    assert summary["cpu_seconds"] == approx(stacks.total() / 1000) and summary["cpu_time_coverage"] is None


def test_a_chain_marks_the_caller_that_frame_pointers_skip(sepia):
    record(sepia, [WORKLOADS / "shares-frame-pointers", "0.25"], "-g")
    stacks = ImportedRecording(sepia, "recorded").stacks("--weight", "samples")
    assert stacks.count(r".*;main;(?:call_sixty|\[unknown\]);sixty") == perfs_functions(sepia)["sixty"] > 0


def test_a_chain_of_code_without_frame_pointers_invents_no_caller(sepia):
    record(sepia, SHARES, "-g")
    result = ImportedRecording(sepia, "recorded")
    assert result.stacks("--weight", "samples").count(r"\[truncated\];sixty") == perfs_functions(sepia)["sixty"] > 0
    assert "perf record --call-graph dwarf" in " ".join(result.summary()["warnings"])


@pytest.mark.parametrize("events, options", [("cpu-clock:u,page-faults/period=3/u", []),
                                             ("{cpu-clock,page-faults}:Su", ["--no-inherit"])],
                         ids=["apart", "read by their leader"])
def test_each_of_several_events_has_perfs_total(sepia, events, options):
    record(sepia, ["/usr/bin/python3", "-c", "[str(n) for n in range(300000)]"], *options, event=events)
    theirs = Counter()
    for period, event in perfs_samples(sepia, "period,event"):
        theirs[event.removesuffix(":")] += int(period)
    assert len(theirs) == 2 and ImportedRecording(sepia, "recorded").totals() == theirs


def test_a_32_bit_program_is_named(sepia):
    try:
        subprocess.run([WORKLOADS / "freestanding-32"], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit program")
    record(sepia, [WORKLOADS / "freestanding-32"], *DWARF)
    theirs = sum(words[1] == "inner" for words in perfs_samples(sepia, "ip,sym"))
    assert ImportedRecording(sepia, "recorded").samples_by("function")["inner"] == theirs > 0


@pytest.mark.parametrize("piped", [False, True])
def test_a_rebuilt_program_gives_no_names_but_its_old_copy_does(sepia, piped):
    program = sepia.copy_workload("shares-bfd-pie", "app")
    record(sepia, [program, "0.1"], piped=piped)
    (sepia.directory / "old").mkdir()
    program.rename(sepia.directory / "old/app")
    sepia.copy_workload("shares-lld-pie", "app")
    result = ImportedRecording(sepia, "recorded")
    assert not {"sixty", "thirty", "main"} & set(result.samples_by("function"))
    assert "--search-dir" in " ".join(result.summary()["notes"])
    assert ImportedRecording(sepia, "recorded", "--search-dir", "old").samples_by("function")["sixty"] > 0


def test_a_deleted_program_is_found_in_perfs_cache(sepia):
    program = sepia.copy_workload("shares-bfd-pie", "app")
    record(sepia, [program, "0.1"], cached=True)
    program.unlink()
    assert ImportedRecording(sepia, "recorded").samples_by("function")["sixty"] == perfs_functions(sepia)["sixty"] > 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root samples the kernel")
def test_the_running_kernel_is_named(sepia):
    record(sepia, ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40"], "-g", event="cpu-clock")
    (name, count), = Counter(words[1] for words in perfs_samples(sepia, "ip,sym")).most_common(1)
    if name == "[unknown]":
        pytest.skip("the kernel's symbols are hidden here")
    assert ImportedRecording(sepia, "recorded").samples_by("function")[name.split(".")[0]] >= count


def test_the_compiler_has_perfs_functions(sepia):
    record(sepia, [*compiler(sepia.directory), "-fsyntax-only"], *DWARF)
    result = ImportedRecording(sepia, "recorded")
    theirs = Counter(re.sub(r"[(<].*", "", " ".join(words[1:-1])) for words in perfs_samples(sepia, "ip,sym,dso")
                     if words[-1].endswith("/cc1plus)") and words[1] != "[unknown]")
    ours = Counter()
    for row in result.report("hotspots", "--inline", "off", "--filter", "module=cc1plus")["rows"]:
        ours[re.sub(r"[(<].*", "", row["function"])] += row["samples"]
    top = dict(theirs.most_common(10))
    assert len(top) == 10 and {name: ours[name] for name in top} == top
    assert result.samples() == len(perfs_samples(sepia, "tid"))
    assert result.summary()["complete_stacks"] > 0.5


def test_the_counts_of_perf_stat_record_are_refused_with_the_way_to_read_them(sepia):
    perf(sepia, "stat", "record", "-e", "task-clock:u", "-o", "recorded", "--", "true")
    assert "perf stat -x, report" in ImportedRecording(sepia, "recorded", status=None).process.stderr
