"""Branch records in imports, reports, the page and the profiles for compilers. The program has known answers, and
tests/e2e/branch_traces.py makes its records."""

import os
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import perf_data_files as perf
from branch_traces import MISPREDICTED, build_id_of, counts_of, recording_of, samples_of, taken_branches
from perf_data_files import ImportedRecording
from perf_stat_files import SHARED, needs_shared
from sepia_cli import ROOT, Result

SOURCE = ROOT / "tests/branch_workloads/known_branches.c"
BOLT = Path("/usr/lib/llvm-16/bin")
AUTOFDO = Path(os.environ.get("SEPIA_SOURCES", "/nonexistent")) / "autofdo/testdata"
ROUNDS = 1000
needs_bolt = pytest.mark.skipif(not (BOLT / "perf2bolt").exists(), reason="bolt-16 is not installed")
needs_autofdo = pytest.mark.skipif(not (AUTOFDO / "test.lbr").exists() or not shutil.which("create_gcov"),
                                   reason="it needs autofdo installed, and its checkout in SEPIA_SOURCES")


def tool(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def build(path, *flags):
    tool("clang", "-O2", "-g", "-fdebug-info-for-profiling", "-nostdlib", "-static", "-fno-pie",
         "-Wl,--build-id,--emit-relocs", *flags, SOURCE, "-o", path)
    return path


def line_of(comment):
    lines = SOURCE.read_text().splitlines()
    number, = (number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
    return f"{SOURCE}:{number}"


def at_line(rows, comment):
    return [row for row in rows if f"{row['source_file']}:{row['source_line']}" == line_of(comment)]


def near(count):
    """The trace's last branches fill no sample."""
    return pytest.approx(count, rel=0.002, abs=1.01)


@pytest.fixture(scope="module")
def program(reading):
    return build(reading.directory / "known", "-gdwarf-4")  # Valgrind cannot read clang's DWARF 5.


@pytest.fixture(scope="module")
def samples(program):
    return samples_of(taken_branches(program))


@pytest.fixture(scope="module")
def recording(program, samples):
    path = program.with_name("known.data")
    path.write_bytes(recording_of(program, samples).as_file())
    return path


@pytest.fixture(scope="module")
def result(reading, recording):
    return ImportedRecording(reading, recording)


@pytest.fixture(scope="module")
def report(result):
    return result.report("branches")


def by_ends(rows, key="count"):
    return Counter({(int(row["from"], 16), int(row["to"], 16)): row[key] for row in rows if row[key]})


def test_every_record_and_misprediction_is_counted(report, samples):
    assert by_ends(report["rows"]) == counts_of(samples)
    assert by_ends(report["rows"], "mispredicted") == counts_of(samples, MISPREDICTED)
    assert (report["samples"], report["records"]) == (len(samples), 16 * len(samples))


def test_a_branch_has_its_share_taken_and_its_line_its_misses(report):
    row, = at_line(report["rows"], "seventy")
    assert (row["kind"], row["function"]) == ("conditional", "skip_seventy")
    assert row["taken_percent"] == pytest.approx(70, abs=0.2)
    line, = at_line(report["lines"], "seventy")
    assert (line["count"], line["mispredicted"]) == (row["count"], row["mispredicted"])


def test_an_indirect_call_has_its_targets(reading, program):
    # Records that overlap would count some calls twice.
    whole = ImportedRecording(reading, recording_of(program, samples_of(taken_branches(program), 16)).as_file())
    shares = {row["to_function"]: row["percent"] for row in at_line(whole.report("branches")["targets"], "split")}
    assert shares == pytest.approx({"sixty": 60, "thirty": 30, "ten": 10}, abs=0.2)


def test_a_loop_has_its_trips_and_one_that_never_ended_has_none(report):
    inner, = at_line(report["loops"], "twelve")
    assert (inner["trips"], inner["exits"]) == (pytest.approx(12, abs=0.02), near(ROUNDS))
    outer, = (loop for loop in report["loops"] if loop["function"] == "_start")
    assert (outer["iterations"], outer["trips"]) == (near(ROUNDS), None)


def test_the_paths_through_a_function_have_their_shares_and_cycles(result):
    paths = result.report("branches", "--filter", "function=skip_seventy")["paths"]
    assert [len(path["blocks"]) for path in paths] == [2, 1]
    assert [path["percent"] for path in paths] == pytest.approx([70, 30], abs=2)
    assert paths[1]["cycles"] > paths[0]["cycles"] > 2


def test_a_blocks_cycles_are_those_of_the_record_that_ends_it(result, report):
    addresses = [int(row["address"], 16) for row in result.report("asm", "--function", "loop_twelve")["rows"]]
    blocks = [row for row in report["blocks"] if int(row["first"], 16) in addresses]
    assert len(blocks) == 3
    for block in blocks:
        assert block["cycles"] == addresses.index(int(block["last"], 16)) - addresses.index(int(block["first"], 16)) + 1


def test_assembly_shows_branches_and_marks_the_targets_of_a_table(result):
    rows = result.report("asm", "--function", "through_table")["rows"]
    assert [row["executions"] for row in rows if row["is_table_target"]].count(near(200)) == 4
    assert sum(row["is_table_target"] and row["is_jump_target"] for row in rows) == 5
    text = result.sepia.run("report", "asm", "-r", result.path, "--function", "*").stdout
    for wanted in (r"= taken 70\.\d% of", "to thirty", r"12\.0 trips", r"\* 0x"):
        assert re.search(wanted, text), wanted


def test_the_page_has_the_tables_and_the_notes_in_assembly(result, browser):
    page = result.write("report", "html")
    browser.open(page, "view=branches")
    assert "Hot paths" in browser.text()
    browser.click_text("loop_twelve")
    browser.open(page, re.sub(r"view=[\w-]+", "view=code", browser.run("return location.hash.slice(1)")))
    assert "12.0 trips" in browser.text() and "↳ taken 91.7% of" in browser.text()


def test_text_fits_80_columns(result):
    text = result.sepia.run("report", "branches", "-r", result.path, env={**os.environ, "COLUMNS": "80"}).stdout
    assert "Hot paths" in text and max(len(line) for line in text.splitlines() if "sepia report" not in line) <= 80


def test_filters_select_samples_by_their_process_and_time(reading, program, samples):
    split = ImportedRecording(reading, recording_of(program, samples, pid_of=lambda index: 100 + index % 2).as_file())
    assert by_ends(split.report("branches", "--filter", "process=101")["rows"]) == counts_of(samples[1::2])
    early, late = (by_ends(split.report("branches", "--time-filter", times)["rows"]) for times in (":0.001", "0.001:"))
    assert early and late and early + late == counts_of(samples)


def test_the_parts_of_a_result_add_up_although_their_ids_differ(reading, program, samples):
    job = reading.directory / "job"
    job.mkdir()
    for rank, some in enumerate((samples[:700], samples[700:])):
        imported = ImportedRecording(reading, recording_of(program, some).as_file())
        shutil.copy(imported.path / "result.db", job / f"result-{rank}.db")
    assert by_ends(Result(reading, "job").report("branches")["rows"]) == counts_of(samples)


def test_a_filter_on_code_selects_branches_and_keeps_their_shares(result):
    row, = result.report("branches", "--filter", "source-line=" + line_of("seventy"))["rows"]
    assert row["taken_percent"] == pytest.approx(70, abs=0.2)


def test_no_block_is_made_up_across_what_a_filter_left_out(reading, program, samples):
    filtered = ImportedRecording(reading, recording_of(program, samples, perf.ANY_CALL).as_file()).report("branches")
    assert by_ends(filtered["rows"]) == counts_of(samples)
    assert filtered["blocks"] == filtered["paths"] == filtered["loops"] == []
    assert any("follow a gap" in note for note in filtered["notes"])


def test_what_the_cpu_did_not_say_is_null_and_a_hidden_end_is_no_branch(reading, program, samples):
    bare = [[(source, target) for source, target, _ in sample] + [(0, sample[-1][0])] for sample in samples[:50]]
    found = ImportedRecording(reading, recording_of(program, bare).as_file()).report("branches")
    assert (found["mispredicted"], found["hidden_records"], found["records"]) == (None, 50, 800)
    assert {row["mispredicted"] for row in found["rows"]} == {row["cycles"] for row in found["blocks"]} == {None}


def test_a_result_without_records_is_told_what_works(reading):
    plain = ImportedRecording(reading, perf.Recording().name("app").map("/opt/app").sample().as_file())
    assert "sepia collect branches" in reading.run("report", "branches", "-r", plain.path, status=125).stderr


@pytest.mark.parametrize("kind", ["branch_steps", "branch_entries"])
def test_damaged_records_are_refused_and_spare_the_other_reports(reading, recording, kind):
    damaged = ImportedRecording(reading, recording)
    with sqlite3.connect(damaged.path / "result.db") as database:
        database.execute("UPDATE chunks SET row_count = row_count + 1 WHERE kind = ?", [kind])
    assert "is damaged" in reading.run("report", "branches", "-r", damaged.path, status=125).stderr
    assert damaged.report("hotspots")["rows"]


def test_advice_names_the_mispredicted_branch_and_spares_the_predicted_one(result):
    rows = [row for row in result.report("advice")["rows"] if row["kind"] == "mispredicted-branch"]
    assert at_line(rows, "split") and not at_line(rows, "single")


def bolt_edges(path):
    """perf2bolt also writes the file into a local function's name."""
    edges = Counter()
    for line in Path(path).read_text().splitlines():
        *ends, missed, count = re.sub(r"/[^/ ]+(/\d+ )", r"\1", line).split()
        edges[*ends, "missed"] += int(missed)
        edges[*ends, "count"] += int(count)
    return +edges


@needs_bolt
def test_bolts_profile_is_the_one_that_perf2bolt_makes(result, program, recording):
    theirs = program.with_name("theirs.fdata")
    tool(BOLT / "perf2bolt", "-p", recording, "-o", theirs, program)
    ours = result.write("export", "bolt", "--module", "known")
    assert bolt_edges(ours) == bolt_edges(theirs)
    log = tool(BOLT / "llvm-bolt", program, "-data", ours, "-reorder-blocks=ext-tsp", "-o", program.with_name("bolted"))
    assert "8 out of 8 functions" in log and "invalid" not in log
    tool(program.with_name("bolted"))


def sample_profile(text):
    """Counts by function, inlined calls, line and callee. Lines that the compiler made up wrap round below 0."""
    counts, path = Counter(), []
    for line in text.splitlines():
        depth, words = len(line) - len(line.lstrip()), line.split()
        del path[depth:]
        if depth == 0:
            name, _, entries = line.split(":")
            path.append(name)
            counts[name, "entries"] = int(entries)
        elif not words[1].isdigit():
            path.append(words[0] + words[1].split(":")[0])
        elif float(words[0][:-1]) < 60000:
            counts[*path, words[0]] = int(words[1])
            counts.update({(*path, words[0], word.split(":")[0]): int(word.split(":")[1]) for word in words[2:]})
    return +counts


def test_clangs_profile_is_the_one_that_llvm_profgen_makes(result, program, recording):
    theirs = program.with_name("theirs.prof")
    profgen = Path(tool("llvm-config", "--bindir").strip(), "llvm-profgen")
    tool(profgen, f"--binary={program}", f"--perfdata={recording}", "--format=text", f"--output={theirs}")
    ours = sample_profile(result.write("export", "autofdo").read_text())
    assert ours == sample_profile(theirs.read_text())
    assert ours["loop_twelve", "3.3:inlined_step", "1:"] == near(12 * ROUNDS)


@pytest.fixture(scope="module")
def plain(lasting):
    """Plain samples, of the same program run for longer."""
    program = build(lasting.directory / "long", "-DROUNDS=15000000")
    return program, lasting.collect(program, options=["-F", 10000, "--stacks", "none"], result="long-result")


def test_clang_applies_a_profile_of_plain_samples(plain):
    program, collected = plain
    profile = collected.write("export", "autofdo", "--module", program.name)
    code = tool("clang", "-O2", "-g", "-fdebug-info-for-profiling", f"-fprofile-sample-use={profile}",
                "-mllvm", "-sample-profile-check-sample-coverage=101", "-S", "-emit-llvm", "-o", "-", SOURCE)
    applied, available = (sum(map(int, column)) for column in zip(*re.findall(r"(\d+) of (\d+) available", code)))
    assert "branch_weights" in code and applied >= 0.95 * available
    counts = sample_profile(profile.read_text())
    # One line of that function expects too few samples to be sure of any.
    rarer = max(count for (function, *_), count in counts.items() if function == "skip_seventy")
    assert counts["loop_twelve", "3.3:inlined_step", "1:"] > rarer > 0


@needs_bolt
def test_bolt_takes_plain_samples_and_all_are_there(plain):
    program, collected = plain
    profile = collected.write("export", "bolt", "--module", program)
    heading, *lines = profile.read_text().splitlines()
    counts = Counter()
    for line in lines:
        counts[line.split()[1].split("/")[0]] += int(line.split()[3])
    rows = collected.report("hotspots", "--inline", "off", "--filter", f"module={program.name}")["rows"]
    assert heading.startswith("no_lbr")
    assert counts == {row["function"]: row["samples"] for row in rows if row["samples"]}
    log = tool(BOLT / "llvm-bolt", program, "-data", profile, "-o", program.with_name("out"))
    assert f"{len(counts)} out of 8" in log


@pytest.mark.parametrize("kind", ["bolt", "autofdo"])
def test_another_build_is_refused_by_its_id_and_the_old_profile_stays(ordinary_user, program, samples, kind):
    sepia = ordinary_user
    copy = Path(shutil.copy(program, sepia.directory))
    imported = ImportedRecording(sepia, recording_of(copy, samples).as_file())
    profile = imported.write("export", kind)
    before = profile.read_text()
    (sepia.directory / "kept").mkdir()
    copy.rename(sepia.directory / "kept/renamed")
    build(copy, "-DROUNDS=5")
    refusal = sepia.run("export", kind, "-r", imported.path, "-o", profile, status=125).stderr
    assert build_id_of(program) in refusal and build_id_of(copy) in refusal and profile.read_text() == before
    assert sepia.run("export", kind, "-r", imported.path, "--search-dir", "kept").stdout == before

    late = ImportedRecording(sepia, "perf.data")
    assert build_id_of(program) in sepia.run("export", kind, "-r", late.path, status=125).stderr


@pytest.mark.parametrize("kind, removed, advice", [("bolt", "--strip-all", "is stripped"),
                                                   ("autofdo", "--strip-debug", "-fdebug-info-for-profiling")])
def test_a_binary_without_what_the_tool_needs_is_refused(sepia, program, samples, kind, removed, advice):
    tool("strip", removed, program, "-o", sepia.directory / "known")
    imported = ImportedRecording(sepia, recording_of(sepia.directory / "known", samples).as_file())
    assert advice in sepia.run("export", kind, "-r", imported.path, status=125).stderr
    assert "one of: known" in sepia.run("export", kind, "-r", imported.path, "--module", "other", status=125).stderr


def perfs_branches(path):
    """By both addresses, the records and the mispredictions. perf also prints registers that were never written."""
    text = tool("perf", "script", "-f", "-i", path, "-F", "brstack")
    found = [(int(one, 16), int(other, 16), flag) for one, other, flag in re.findall(r"(0x\w+)/(0x\w+)/(.)", text)]
    counts = Counter((one, other) for one, other, _ in found if one and other)
    missed = Counter((one, other) for one, other, flag in found if flag == "M")
    return {ends: (count, missed[ends]) for ends, count in counts.items()}


def assert_same_branches(rows, theirs):
    """A result has addresses within modules, which lie at multiples of a page."""
    def key(source, target, figures):
        return source % 4096, target % 4096, *figures

    assert (Counter(key(int(row["from"], 16), int(row["to"], 16), (row["count"], row["mispredicted"])) for row in rows)
            == Counter(key(*ends, figures) for ends, figures in theirs.items()))


@needs_shared
def test_a_recording_of_skylake_has_perfs_branches(reading):
    path = SHARED / "perf-data/perf.data.branch-4.14"
    assert_same_branches(ImportedRecording(reading, path).report("branches")["rows"], perfs_branches(path))


@needs_autofdo
def test_autofdos_recording_has_perfs_branches_and_autofdos_lines(reading):
    search = ["--search-dir", AUTOFDO]
    imported = ImportedRecording(reading, AUTOFDO / "test.lbr", *search)
    assert_same_branches(imported.report("branches", *search)["rows"], perfs_branches(AUTOFDO / "test.lbr"))

    def hottest(text):
        lines = Counter()
        for (*path, line), count in sample_profile(text).items():
            if line.endswith(":"):
                place = path[0], *(re.sub(r"\.\d+:", ":", call) for call in path[1:]), int(float(line[:-1]))
                lines[place] = max(lines[place], count)
        return {place: count for place, count in lines.items() if count >= 100}

    gcov = reading.directory / "test.gcov"
    tool("create_gcov", "--binary", AUTOFDO / "test.binary", "--profile", AUTOFDO / "test.lbr", "--gcov", gcov)
    theirs = hottest(re.sub(r"(?m)^( +)\1", r"\1", re.sub(r" (total|head):", ":", tool("dump_gcov", gcov))))
    ours = hottest(imported.write("export", "autofdo", "--module", "test.binary", *search).read_text())
    assert len(theirs) > 100 and ours == pytest.approx(theirs, rel=0.01)
