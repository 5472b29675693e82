"""Intel PT. The traces are of a stepped program or are public; the kernel's side is played by pretend_pt.c."""

import json
import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import perf_data_files as perf
import processor_traces as pt
from perf_data_files import ImportedRecording, halves, words
from processor_traces import Run, Tracer
from sepia_cli import ROOT, WORKLOADS, Result, Sepia

PROGRAM = WORKLOADS / "traced-calls"
# By the program's construction.
CALLS = {"work": 1, "stage": 20, "leaf": 101, "in_order": 20, "fibonacci": 177, "jumps": 30, "jumped_to": 30,
         "pointed_to": 40, "passes_on": 2, "leaps": 1, "throws": 1, "handler": 1, "afterwards": 3}
PUBLIC = ROOT.parent / "shared/data/perf-data/perf.data.intel_pt-4.14"
LLDB_TRACES = os.environ.get("SEPIA_LLDB_TRACES")


@pytest.fixture
def sepia(directory):
    return Sepia(directory)


@pytest.fixture(scope="module")
def run():
    return Run.of(PROGRAM)


@pytest.fixture(scope="module")
def code(run):
    """Where each function of the program ran, as nm has it."""
    start, _, offset, _ = next(mapping for mapping in run.mappings if mapping[3] == str(PROGRAM))
    listing = subprocess.run(["nm", "-S", PROGRAM], check=True, capture_output=True, text=True).stdout
    return {name: range(start - offset + int(address, 16), start - offset + int(address, 16) + int(size, 16))
            for address, size, name in re.findall(r"^(\w+) (\w+) [tT] (\S+)$", listing, re.MULTILINE)}


def stepped(steps, code):
    counts = Counter(steps)
    return {name: sum(counts[address] for address in (*code[name], *code.get(name + ".cold", ()))) for name in CALLS}


def column(report, key):
    return {row["function"]: row[key] for row in report["rows"] if row["function"] in CALLS}


def whole(run, **options):
    return Tracer(run.mappings, **options).turn(run, 0, len(run.steps))


def stacks_of_calls(result):
    folded = result.sepia.run("export", "folded", "-r", result.path, "--event", "traced-calls", "-o", "-").stdout
    stacks = Counter()
    for stack, _, count in (line.rpartition(" ") for line in folded.splitlines()):
        stacks[stack.partition(";work")[2]] += int(count)
    return stacks


@pytest.mark.parametrize("options", [{}, {"compresses_returns": False}, {"is_by_cpu": False, "is_timed": False}])
def test_calls_and_instructions_are_those_that_the_program_made(sepia, run, code, options):
    result = ImportedRecording(sepia, whole(run, **options).as_file(piece=1001))
    report = result.report("calls")
    assert column(report, "calls") == CALLS
    assert column(report, "instructions") == stepped(run.steps, code)
    assert (report["instructions"], report["gap_count"]) == (len(run.steps), 0)
    assert (column(report, "seconds")["work"] is None) == (options.get("is_timed") is False)


def test_perfs_decoder_finds_the_same_instructions_in_the_made_trace(sepia, run):
    (sepia.directory / "made.data").write_bytes(whole(run, is_by_cpu=False, is_timed=False).as_file())
    assert perfs_instructions(sepia.directory / "made.data") == run.steps


def perfs_column(path, fields):
    """The last of the fields, for each instruction."""
    script = subprocess.run(["perf", "script", "-f", "--itrace=i0ns", "-F", fields, "-i", path], check=True,
                            capture_output=True, text=True).stdout
    return [line.split()[-1] for line in script.splitlines()]


def perfs_instructions(path):
    return [int(address, 16) for address in perfs_column(path, "ip")]


def test_stacks_survive_tail_calls_longjmp_exceptions_and_signals(sepia, run):
    stacks = stacks_of_calls(ImportedRecording(sepia, whole(run).as_file()))
    assert stacks[";jumped_to"] == 30
    assert stacks[";passes_on;leaps"] == stacks[";passes_on;throws"] == 1
    assert stacks[";afterwards"] == 3
    assert stacks[";fibonacci" * 10] == 2
    assert [stack.count(";") for stack in stacks if stack.endswith(";handler;leaf")] == [3]


@pytest.mark.parametrize("is_cpu_wide", [False, True])
def test_two_threads_that_are_switched_anywhere_keep_their_own_stacks(sepia, run, code, is_cpu_wide):
    chooser, tracer = random.Random(1), Tracer(run.mappings)
    tracer.is_cpu_wide = is_cpu_wide
    tracer.recording.note(perf.FORK, halves(perf.PID, perf.PID, 101, perf.PID) + words(0))
    entries = [index for index, address in enumerate(run.steps) if address == code["fibonacci"].start]
    stops = {tid: sorted({0, *chooser.sample(entries, 20), *chooser.sample(range(len(run.steps)), 100), len(run.steps)})
             for tid in (perf.PID, 101)}
    while ready := [tid for tid in stops if len(stops[tid]) > 1]:
        tid = chooser.choice(ready)
        tracer.turn(run, stops[tid].pop(0), stops[tid][0], chooser.randrange(2), tid)
    result = ImportedRecording(sepia, tracer.as_file())
    for tid in stops:
        report = result.report("calls", "--filter", f"thread={tid}")
        assert column(report, "calls") == CALLS
        assert column(report, "instructions") == stepped(run.steps, code)
    assert stacks_of_calls(result)[";stage;leaf"] == 200


def test_each_instruction_is_charged_to_its_own_address(sepia, run, code):
    rows = ImportedRecording(sepia, whole(run).as_file()).report("asm", "--function", "stage")["rows"]
    assert [row["self_count"] for row in rows if row["self_count"]] == [
        count for address, count in sorted(Counter(run.steps).items()) if address in code["stage"]]


def test_each_call_is_on_the_timeline_with_its_length(sepia, run, code):
    result = ImportedRecording(sepia, whole(run, compresses_returns=False).as_file())
    events = json.loads(result.write("export", "trace").read_text())["traceEvents"]
    spans = Counter(event["name"] for event in events if event.get("cat") == "Calls" and event["ph"] == "X")
    assert {name: spans[name] for name in CALLS} == CALLS
    inside = [index for index, address in enumerate(run.steps) if address in code["work"]]
    work = next(row for row in result.report("calls")["longest"] if row["function"] == "work")
    assert work["instructions"] == inside[-1] - inside[0] + 1
    # A direct call has no packet, and so has the time of the one before.
    assert 0 <= round(work["seconds"] * 1e9) - work["instructions"] * pt.NANOSECONDS_EACH <= 10 * pt.NANOSECONDS_EACH


def steps_between(run, code, name, first, last):
    entries = [index for index, address in enumerate(run.steps) if address == code[name].start]
    return entries[first], entries[last]


def test_an_overflow_is_a_gap_in_which_no_call_is_counted(sepia, run, code):
    # It begins just after a packet, and ends on a function's first instruction.
    first, last = steps_between(run, code, "pointed_to", 10, 25)
    tracer = Tracer(run.mappings).turn(run, 0, len(run.steps), overflow=range(first, last))
    result = ImportedRecording(sepia, tracer.as_file())
    report = result.report("calls")
    assert column(report, "calls") == {**CALLS, "pointed_to": 10 + 14}
    assert report["instructions"] == len(run.steps) - (last - first)
    gap, = report["gaps"]
    assert gap["cause"] == "overflow"
    # It starts at the last time before it, which is one round of the loop earlier at most.
    assert 0 <= round(gap["seconds"] * 1e9) / pt.NANOSECONDS_EACH - (last - first) <= (last - first) / 15 + 1
    assert [row["is_cut"] for row in report["longest"] if row["function"] == "work"] == [True]
    assert "1 gap(s)" in result.process.stderr


def test_decoding_resumes_after_a_full_buffer(sepia, run, code):
    first, last = steps_between(run, code, "stage", 5, 12)
    tracer = Tracer(run.mappings).turn(run, 0, first, flags=pt.TRUNCATED)
    tracer.buffers[0].last_psb = -10**9
    report = ImportedRecording(sepia, tracer.turn(run, last + 1, len(run.steps)).as_file()).report("calls")
    assert column(report, "calls") == {**CALLS, "stage": 6 + 7, "leaf": 101 - 7 * 5, "in_order": 20 - 7}
    assert [gap["cause"] for gap in report["gaps"]] == ["full buffer"]


def test_damage_anywhere_costs_only_what_lies_before_the_next_synchronisation(sepia, run):
    chooser = random.Random(2)
    for _ in range(8):
        tracer = whole(run)
        packets = tracer.buffers[0].packets
        at = chooser.randrange(len(packets) - 3000)
        packets[at:at + 16] = b"\x05" * 16  # No packet begins so.
        report = ImportedRecording(sepia, tracer.as_file()).report("calls")
        assert report["gap_count"] >= 1
        assert len(run.steps) / 2 < report["instructions"] < len(run.steps)
        assert all(calls <= CALLS[name] for name, calls in column(report, "calls").items())


def test_a_program_with_another_build_id_is_not_decoded(sepia, run):
    tracer = whole(run)
    tracer.set_build_ids({path: bytes(range(1, 21)) if path == str(PROGRAM) else pt.build_id_of(path)
                          for *_, path in run.mappings})
    result = ImportedRecording(sepia, tracer.as_file())
    assert column(result.report("calls"), "instructions") == {}
    assert re.search(rf"code that is not at hand: {PROGRAM} \(.*build", result.process.stderr)


@pytest.mark.parametrize("compresses_returns", [False, True])
def test_decoding_resumes_at_the_first_packet_that_leads_out_of_missing_code(sepia, run, code, compresses_returns):
    known = [mapping for mapping in run.mappings if "libc.so" not in mapping[3]]
    tracer = Tracer(known, compresses_returns=compresses_returns).turn(run, 0, len(run.steps))
    report = ImportedRecording(sepia, tracer.as_file()).report("calls")
    calls = column(report, "calls")
    assert calls["in_order"] == 20  # By qsort, which is missing.
    assert all(count <= CALLS[name] for name, count in calls.items())
    assert {gap["cause"] for gap in report["gaps"]} == {"missing code"}
    if not compresses_returns:
        assert calls == CALLS
        assert column(report, "instructions") == stepped(run.steps, code)


def test_a_trace_is_cut_at_its_limit_and_says_so(sepia, run):
    result = ImportedRecording(sepia, whole(run).as_file(), "--trace-limit", "2K")
    report = result.report("calls")
    assert (report["trace_bytes"], report["was_cut"]) == (2048, True)
    assert 0 < report["instructions"] < len(run.steps)
    assert "--trace-limit" in result.process.stderr


def test_a_thread_is_not_followed_past_a_turn_that_the_limit_cut_from_another_cpu(sepia, run):
    tracer = Tracer(run.mappings).turn(run, 0, 10).turn(run, 10, 20, cpu=1).turn(run, 20, len(run.steps))
    assert ImportedRecording(sepia, tracer.as_file(), "--trace-limit", "2K").report("calls")["instructions"] == 10


def test_an_endless_loop_in_a_trace_ends(sepia, directory):
    (directory / "loop.s").write_text(".globl _start\n_start: jmp _start\n")
    subprocess.run(["gcc", "-nostdlib", "-static", "-o", "loop", "loop.s"], cwd=directory, check=True)
    (start, *rest), = mappings = pt.executable_segments(directory / "loop", 0x400000)
    tracer = Tracer(mappings, is_by_cpu=False, is_timed=False)
    tracer.add_packets(pt.PSB + pt.MODE_64 + pt.with_address(pt.FUP, start) + pt.PSBEND + b"\x06")
    assert ImportedRecording(sepia, tracer.as_file()).report("calls")["gap_count"] == 1


@pytest.mark.skipif(not PUBLIC.exists(), reason=f"{PUBLIC} is missing")
def test_a_public_recording_without_its_programs_keeps_its_samples_and_names_its_gaps(sepia):
    result = ImportedRecording(sepia, PUBLIC)
    report = result.report("calls")
    assert (result.samples(), report["trace_bytes"], report["instructions"]) == (15, 0x2fd0 + 0x21a00, 0)
    assert "intel_pt//u" in result.process.stderr


@pytest.mark.skipif(not LLDB_TRACES, reason="SEPIA_LLDB_TRACES does not name lldb/test/API/commands/trace of LLVM")
@pytest.mark.parametrize("name", ["intelpt-trace/trace.json", "intelpt-trace-multi-file/multi-file-no-ld.json",
                                  "intelpt-multi-core-trace/trace.json"])
def test_lldbs_recordings_give_the_instructions_that_perf_finds(sepia, name):
    path = Path(LLDB_TRACES, name)
    bundle = json.loads(path.read_text())
    process, = bundle["processes"]
    mappings = [segment for module in process["modules"]
                for segment in pt.executable_segments(path.parent / module["file"], module["loadAddress"])]
    compared = 0
    for source in bundle.get("cpus") or process["threads"]:
        tracer = Tracer(mappings, is_by_cpu=False, is_timed=False,
                        cpu="{vendor},{family},{model},{stepping}".format(**bundle["cpuInfo"]))
        # Two of the files end in a newline, which is no part of the trace.
        tracer.add_packets((path.parent / source["iptTrace"]).read_bytes().removesuffix(b"\n"))
        result = ImportedRecording(sepia, tracer.as_file())
        theirs = perfs_instructions(sepia.directory / "perf.data")
        report = result.report("calls")
        assert report["instructions"] == len(theirs)
        names = perfs_column(sepia.directory / "perf.data", "ip,sym")
        # The two name the linker's stubs differently.
        ours = {row["function"]: row["instructions"] for row in report["rows"]}
        assert [ours.get(function, 0) for function in ("main", "foo", "bar")] == [
            names.count(function) for function in ("main", "foo", "bar")]
        compared += len(theirs)
    assert compared > 0


class PretendedPt:
    def __init__(self, sepia, filters=2):
        self.sepia, self.directory = sepia, sepia.directory / "pretended"
        files = {"type": 4242, "nr_addr_filters": filters, "tsc_art_ratio": "176:2", "max_nonturbo_ratio": 21,
                 "caps/psb_cyc": 1, "caps/mtc": 1, "caps/mtc_periods": 249, "caps/ip_filtering": int(filters > 0)}
        (self.directory / "sysfs/caps").mkdir(parents=True)
        self.directory.chmod(0o777)
        for name, value in files.items():
            (self.directory / "sysfs" / name).write_text(f"{value}\n")
        self.library = sepia.directory / "pretend-pt.so"
        self.library.write_bytes((WORKLOADS / "pretend-pt.so").read_bytes())
        self.program = sepia.copy_workload("traced-calls", "a program, moved")

    def collect(self, packets, *options, status=0):
        (self.directory / "packets").write_bytes(packets)
        sepia = self.sepia.under("setarch", "-R", "env", f"LD_PRELOAD={self.library}", f"PRETEND_PT={self.directory}")
        process = sepia.run("collect", "processor-trace", "-r", "result", *options, "--", self.program, status=status)
        return Result(self.sepia, "result", process)

    def log(self, kind):
        return [line.split(" ", 3)[1:] for line in (self.directory / "log").read_text().splitlines()
                if line.startswith(kind)]


def packets_of(run, **options):
    tracer = Tracer([], is_timed=False, compresses_returns=False)
    return tracer.turn(run, 0, len(run.steps), **options).buffers[0].packets


def test_a_region_is_traced_through_the_cpus_address_filters(ordinary_user, run, code):
    pretended = PretendedPt(ordinary_user)
    packets = packets_of(run, keeps=lambda address: address in code["stage"] or address in code["in_order"])
    result = pretended.collect(packets, "--region", "stage", "--region", "in_order")
    # Cycles, MTC every 2^3 ticks, TSC, and no compression of returns.
    assert pretended.log("open") == [["config=0xce02", "inherit=1"]] * os.cpu_count()
    start, _, offset, _ = next(mapping for mapping in run.mappings if mapping[3] == str(PROGRAM))
    assert sorted(pretended.log("filter")) == sorted(
        [hex(code[name].start - start + offset), hex(len(code[name])), str(pretended.program)]
        for name in ("stage", "in_order"))
    report, counts = result.report("calls"), stepped(run.steps, code)
    assert column(report, "calls") == {"stage": 20, "in_order": 20, "leaf": 100}
    assert column(report, "instructions") == {"stage": counts["stage"], "in_order": counts["in_order"], "leaf": None}
    assert not any(row["is_cut"] for row in report["longest"])
    assert all(row["tid"] == row["pid"] for row in report["longest"])
    assert 0 < report["longest"][0]["start_seconds"] <= result.summary()["elapsed_seconds"]
    assert re.search(r"^ +20 +[\d,]+ +[\d,]+ .* stage\b", result.process.stderr, re.MULTILINE)


def test_more_regions_than_filters_share_one_and_what_lies_between_is_left_out(sepia, can_sample, run, code):
    pretended = PretendedPt(sepia, filters=1)
    first, _, last = sorted(["jumped_to", "jumps", "pointed_to"], key=lambda name: code[name].start)
    joined = range(code[first].start, code[last].stop)
    packets = packets_of(run, keeps=joined.__contains__)
    result = pretended.collect(packets, "--region", first, "--region", last)
    assert [size for _, size, _ in pretended.log("filter")] == [hex(len(joined))]
    assert column(result.report("calls"), "calls") == {
        name: CALLS[name] for name in {first, last} | ({"jumped_to"} if "jumps" in (first, last) else set())}


def test_without_filters_a_region_is_picked_out_with_all_that_it_calls(sepia, can_sample, run, code):
    pretended = PretendedPt(sepia, filters=0)
    report = pretended.collect(packets_of(run), "--region", "stage").report("calls")
    assert pretended.log("filter") == []
    assert column(report, "calls") == {"stage": 20, "leaf": 100, "in_order": 20}
    assert column(report, "instructions")["in_order"] == stepped(run.steps, code)["in_order"]


def test_a_buffer_that_runs_full_leaves_a_gap(sepia, can_sample, run):
    packets = packets_of(run)
    result = PretendedPt(sepia).collect(packets * (2 + (64 << 10) // len(packets)), "--duration", 30)
    report = result.report("calls")
    assert report["trace_bytes"] == 64 << 10
    assert [gap["cause"] for gap in report["gaps"]] == ["full buffer"]


@pytest.mark.parametrize("options, fix", [((), "--region"), (("--duration", 1, "-F", 99), "-F"),
                                          (("--duration", 1, "--system-wide"), "--pid")])
def test_a_trace_must_be_bounded_and_of_a_program(sepia, options, fix):
    assert fix in PretendedPt(sepia).collect(b"", *options, status=125).process.stderr


@pytest.mark.skipif(Path("/sys/bus/event_source/devices/intel_pt").exists(), reason="this machine has Intel PT")
def test_without_the_hardware_it_refuses_before_running_anything(sepia):
    refusal = sepia.run("collect", "processor-trace", "--region", "main", "--", "touch", "ran", status=125).stderr
    assert "no Intel PT" in refusal and "collect roofline" in refusal
    assert list(sepia.directory.iterdir()) == []
