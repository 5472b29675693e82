"""--call-stack-mode and `report callers` on real programs that spend their time in their language's library."""

import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import chance
from sepia_cli import ROOT

USER_ONLY = ("--call-stack-mode", "user-only")
LIBRARY_USER = """#include <algorithm>
#include <cstring>
#include <map>
#include <vector>
#include "%s"
static std::vector<char> from(1 << 22), to(1 << 22);
KEPT void copy_block() {
    std::memcpy(to.data(), from.data(), from.size());  // COPY
    STAY();
}
KEPT void sort_numbers(std::vector<unsigned>& numbers) {
    std::sort(numbers.begin(), numbers.end());  // SORT
    STAY();
}
int main() {
    FOR_CPU_SECONDS(0.2) copy_block();
    std::vector<unsigned> shuffled(100000), numbers;
    for (unsigned index = 0; index < shuffled.size(); ++index) shuffled[index] = index * 2654435761u;
    FOR_CPU_SECONDS(0.3) sort_numbers(numbers = shuffled);
}
""" % (ROOT / "tests/workloads/burn.h")


def line_of(mark):
    return LIBRARY_USER[:LIBRARY_USER.index(mark)].count("\n") + 1


@pytest.fixture(scope="module")
def profile(lasting):
    source = lasting.directory / "library_user.cpp"
    source.write_text(LIBRARY_USER)
    subprocess.run(["g++", "-O2", "-g", "-w", source, "-o", source.with_suffix("")], check=True)
    return lasting.collect(source.with_suffix(""), result="library-user")


def test_time_in_libc_and_the_stl_goes_to_the_calling_line(profile):
    whole = profile.seconds_by_function("total")
    report = profile.report("hotspots", *USER_ONLY, "--group-by", "function,source-line")
    own = {(row["function"], row["source_line"]): row["self_seconds"] for row in report["rows"]}
    assert report["total_seconds"] == profile.report("hotspots")["total_seconds"]
    assert [row for row in report["rows"] if row["function"].startswith("std::") or ".so" in row["module"]] == []
    for function, mark in ("copy_block", "COPY"), ("sort_numbers", "SORT"):
        assert sum(seconds for (name, _), seconds in own.items() if name == function) == pytest.approx(whole[function])
        assert own[function, line_of(mark)] / whole[function] == chance.at_least(0.99, 1000 * whole[function])


def test_one_more_is_the_function_that_was_called(profile):
    stacks = profile.stacks("--call-stack-mode", "user-plus-one").through("sort_numbers")
    assert stacks.share(r"main;sort_numbers;std::sort<[^;]*$") == chance.at_least(0.98, stacks.samples)


def test_own_claims_a_library(profile):
    modules = profile.report("hotspots", *USER_ONLY, "--own", "libc.so*", "--group-by", "module")["rows"]
    assert {row["module"] for row in modules} - {"[system code]"} == {"libc.so.6"}


@pytest.mark.parametrize("command", ["report top-down", "report bottom-up", "report callstacks", "export folded",
                                     "export svg", "export callgrind", "export trace", "export sql", "diff"])
def test_every_reader_obeys_it(profile, command):
    arguments = [*command.split(), *((profile.path, profile.path) if command == "diff" else ("-r", profile.path)),
                 *(() if "export" in command else ("--limit", 0, "--format", "csv"))]
    assert "std::__" in profile.sepia.run(*arguments, status=None).stdout
    charged = profile.sepia.run(*arguments, *USER_ONLY, status=None).stdout
    assert "sort_numbers" in charged and "std::__" not in charged


def test_under_vtunes_spelling(profile):
    done = profile.sepia.run("-report", "hotspots", "-r", profile.path, "-call-stack-mode=user-only", "-format=csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t"))
    assert done.stderr == "" and {row["Function"] for row in rows[:2]} == {"sort_numbers", "copy_block"}


def test_callers_have_the_line_of_the_call(profile):
    report = profile.report("callers", "--function", "copy_block")
    row, = report["rows"]
    assert (row["function"], row["source_line"]) == ("main", line_of("FOR_CPU_SECONDS(0.2)"))
    assert row["seconds"] == profile.seconds_by_function("total")["copy_block"]
    assert report["callees"][0]["source_line"] == line_of("COPY")


def test_time_in_pythons_library_goes_to_the_script(sepia):
    (sepia.directory / "mine.py").write_text(
        "import fractions, time\ndef add_up():\n    while time.process_time() < 0.4:\n"
        "        sum(fractions.Fraction(1, n) for n in range(1, 200))\nadd_up()\n")
    python = Path("/usr/bin/python3").resolve()
    result = sepia.collect(python, "mine.py")
    assert "fractions.py" in {row["module"] for row in result.report("hotspots")["rows"]}
    rows = result.report("hotspots", *USER_ONLY)["rows"]
    assert rows[0]["module"] == "mine.py"
    assert not {row["module"] for row in rows} & {"fractions.py", "libc.so.6", python.name}


@pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")
def test_time_in_rusts_library_goes_to_the_caller(sepia):
    (sepia.directory / "mine.rs").write_text(
        "fn main() { let mut all = std::collections::BTreeSet::new();\n"
        "for n in 0..100000u64 { all.insert(n.wrapping_mul(2654435761).to_string()); } }\n")
    subprocess.run(["rustc", "-g", "mine.rs"], cwd=sepia.directory, check=True)
    rows = sepia.collect("./mine").report("hotspots", *USER_ONLY)["rows"]
    assert rows[0]["function"] == "mine::main"
    assert [row["function"] for row in rows if re.search("(std|core|alloc)::", row["function"])] == []


def reports_of(sepia):
    listed = sepia.run("report", "--help").stdout.partition("KIND is one of:")[2].partition("\n\n")[0]
    return [name for name in re.findall(r"^  (\S+)", listed, re.MULTILINE) if name != "html"]


def test_every_report_is_readable_at_80_columns(profile, known_waits):
    """A report that a result has no data for refuses it, and then another result must serve."""
    sepia = profile.sepia
    kept = ROOT / "tests/compatibility/release-0.1.0"
    results = [profile.path, known_waits.path,
               *(kept / name for name in ("hotspots-ranks", "events", "memory-access", "uarch-exploration"))]
    shown = set()
    for kind in reports_of(sepia):
        for result in results:
            done = sepia.run("report", kind, "-r", result, env={"COLUMNS": "80"}, status=None)
            assert [line for line in done.stdout.splitlines() if len(line) > 80] == [], kind
            # That one has a column for each event, under the event's long name.
            assert kind == "hw-events" or "A wider screen also shows" not in done.stdout, kind
            shown |= {kind} if done.returncode == 0 else set()
    assert shown >= {"summary", "callers", "processes", "threading", "ranks", "hw-events", "uarch", "memory", "asm"}

    text = sepia.run("report", "threading", "-r", known_waits.path, env={"COLUMNS": "80"}).stdout
    tables = text[text.index("Top waits"):text.index("CPUs in use")]
    assert "..." not in tables
