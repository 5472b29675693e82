"""`sepia import` reads perf.data in forms that this machine's perf cannot write, and survives damaged ones."""

import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import pytest

import perf_data_files as perf
from perf_data_files import CODE, PID, USUAL, Event, ImportedRecording, Recording, halves, padded, record, words
from perf_stat_files import SHARED
from sepia_cli import Sepia

KERNEL_TEXT = 0xffffffff81000000
PUBLIC = SHARED / "perf-data"
# As `perf report --stats` counts them.
PUBLIC_SAMPLES = {"branch-4.14": 13, "callgraph-3.8": 1768, "hw_and_sw-3.4": 4941, "hybrid_topology": 7,
                  "intel_pt-4.14": 15, "lost_samples-4.4": 191, "piped.header_features_aligned-6.12": 9,
                  "piped.lost_samples-4.4": 191, "raw-3.4": 441, "throttle-3.8": 14980, "weight_struct": 14}
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"the public test data is not in {SHARED}")


@pytest.fixture
def sepia(directory):
    """These tests take no samples."""
    return Sepia(directory)


def plain(samples=10, *events):
    recording = Recording(*events).name("app").map("/opt/app")
    for _ in range(samples):
        recording.sample()
    return recording


def refusal(sepia, data):
    result = ImportedRecording(sepia, data, status=None)
    assert result.process.returncode > 0 and not result.path.exists(), result.process.stderr
    return result.process.stderr


@needs_public
@pytest.mark.parametrize("name", PUBLIC_SAMPLES)
def test_a_public_recording_has_perfs_samples_in_every_report(sepia, name):
    result = ImportedRecording(sepia, PUBLIC / f"perf.data.{name}")
    summary = result.summary()
    assert "warning" not in result.process.stderr
    assert summary["samples"] == sum(row["samples"] for row in summary["events"]) == PUBLIC_SAMPLES[name]
    for kind in ("hotspots", "callstacks", "top-down", "bottom-up", "source", "asm", "hw-events"):
        assert result.report(kind)["rows"], kind
    assert sum(row["samples"] for row in result.report("hw-events")["totals"]) == PUBLIC_SAMPLES[name]
    assert result.stacks("--weight", "samples").total() == summary["events"][0]["samples"]


@needs_public
@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("name", ["callgraph-3.8", "raw-3.4", "throttle-3.8"])
def test_a_public_recording_has_perfs_periods_and_modules(sepia, name):
    path = PUBLIC / f"perf.data.{name}"
    script = subprocess.run(["perf", "script", "-f", "-G", "-F", "period,ip,dso", "-i", path], check=True,
                            capture_output=True, text=True).stdout
    theirs = Counter()
    for period, module in re.findall(r"^ *(\d+) +\w+ \((/.*)\)$", script, re.MULTILINE):
        if not module.endswith(".ko") and not module.startswith("/tmp/perf-"):
            theirs[module] += int(period)
    ours = dict(ImportedRecording(sepia, path).query("SELECT path, sum(weight) FROM by_module GROUP BY path"))
    assert theirs and {module: ours.get(module) for module in theirs} == theirs


@pytest.mark.parametrize("seed", range(24))
def test_any_choice_of_fields_is_read(sepia, seed):
    generator = random.Random(seed)
    optional = [1 << bit for bit in range(24) if 1 << bit != perf.READ]

    def fields():
        chosen = USUAL | perf.CGROUP | sum(bit for bit in optional if generator.random() < 0.5)
        return chosen if chosen & perf.WEIGHT else chosen | generator.choice([0, perf.WEIGHT_STRUCT])

    size = generator.choice([104, 112, 128, 136, 200])
    events = [Event(name, config=config, fields=fields(), size=size, registers=generator.getrandbits(24) | 1,
                    branches=generator.choice([8, 8 | perf.HW_INDEX, 8 | perf.BRANCH_COUNTERS]))
              for name, config in (("page-faults", 2), ("context-switches", 3))]
    recording = Recording(*events).note(perf.CGROUP_PATH, words(77) + padded("/jobs/a")).name("app")
    recording.map("/opt/one").map("/opt/two", 2 * CODE)
    expected = Counter()
    for _ in range(40):
        event, module, cpu, period = (generator.randrange(limit) for limit in (2, 2, 4, 1000))
        address = (module + 1) * CODE + 16
        recording.sample(address, event, cpu=cpu, period=period + 1, cgroup=77, chain=(perf.IN_USER, address),
                         raw=bytes(4 + 8 * cpu), branches=[(address, address)] * cpu)
        expected[events[event].name, ["one", "two"][module], cpu, "/jobs/a"] += period + 1
    if seed % 3 == 0:
        recording.compress(generator.randrange(5, 900), generator.choice([perf.COMPRESSED, perf.COMPRESSED_ALIGNED]))
    result = ImportedRecording(sepia, recording.as_pipe() if seed % 2 else recording.as_file())
    rows = result.report("hw-events", "--group-by", "module,cpu,cgroup")["rows"]
    assert {(event.name, row["module"], row["cpu"], row["cgroup"]): row[event.name]
            for row in rows for event in events if row[event.name]} == expected


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_perf_reads_the_made_up_recordings_too(sepia):
    fields = (perf.WEIGHT_STRUCT - 1) & ~perf.AUX
    event = Event(fields=fields, registers=0x1c0, branches=8 | perf.HW_INDEX, read_format=perf.READ_ID | perf.ENABLED)
    recording = Recording(event).name("app").map("/opt/app").sample(cpu=3, weight=42, branches=[(1, 2)])
    (sepia.directory / "made").write_bytes(recording.as_file())
    script = subprocess.run(["perf", "script", "-G", "-F", "comm,tid,cpu,weight,code_page_size", "-i", "made"],
                            cwd=sepia.directory, check=True, capture_output=True, text=True).stdout
    assert script.split() == ["app", str(PID), "[003]", "42", "4K"]


@pytest.mark.parametrize("fields, flags", [(perf.IP | perf.TID, 0), (perf.IP | perf.TID | perf.TIME, 0),
                                           (perf.IP | perf.TID | perf.TIME | perf.ID, perf.SAMPLE_ID_ALL)])
def test_the_first_format_is_read_in_the_order_of_its_records(sepia, fields, flags):
    recording = plain(3, Event(fields=fields, flags=flags, size=64, period=500)).map("/opt/later").sample()
    recording.features.clear()
    result = ImportedRecording(sepia, recording.as_file(b"PERFFILE"))
    assert result.samples_by("module") == {"app": 3, "later": 1}
    assert result.samples_by("cpu") == {"[unknown]": 4}
    assert result.totals() == {"cpu-clock": 2000}
    assert ("no times" in result.process.stderr) == (not fields & perf.TIME)


def test_records_are_taken_in_order_of_time_across_a_round(sepia):
    recording = Recording().map("/opt/first", time=10).sample(time=20).sample(time=40).add(record(perf.ROUND))
    recording.map("/opt/second", time=30).sample(time=25).add(record(perf.ROUND))
    assert ImportedRecording(sepia, recording.as_file()).samples_by("module") == {"first": 2, "second": 1}


def test_a_child_has_its_parents_code_until_it_execs(sepia):
    recording = plain(1).fork(200).sample(pid=200).name("child", 200, by_exec=True).sample(pid=200)
    rows = ImportedRecording(sepia, recording.as_file()).report("hotspots", "--group-by", "process,module")["rows"]
    assert {(row["pid"], row["process"], row["module"]) for row in rows} == {
        (PID, "app", "app"), (200, "app", "app"), (200, "child", "[unknown]")}


def test_a_group_that_its_leader_reads_gives_each_event_what_it_counted_since(sepia):
    shape = {"type": perf.HARDWARE, "fields": USUAL | perf.READ, "read_format": 31}
    recording = Recording(Event("cycles", **shape), Event("instructions", config=1, period=0, **shape))
    recording.map("/opt/one").map("/opt/two", 2 * CODE)
    for address, cycles, instructions in ((CODE, 100, 300), (2 * CODE, 250, 310), (CODE, 300, 310)):
        recording.sample(address, readings=[(1, cycles), (2, instructions)])
    rows = ImportedRecording(sepia, recording.as_file()).report("hw-events", "--group-by", "module")["rows"]
    assert {row["module"]: (row["cycles"], row["instructions"]) for row in rows} == {"one": (150, 300),
                                                                                     "two": (150, 10)}


def test_the_core_types_of_a_hybrid_cpu_stay_apart(sepia):
    recording = Recording(Event("cpu_core/cycles/", perf.HARDWARE, 4 << 32),
                          Event("cpu_atom/cycles/", perf.HARDWARE, 8 << 32))
    recording.features[perf.PMUS] = halves(2, 4) + perf.string("cpu_core") + halves(8) + perf.string("cpu_atom")
    result = ImportedRecording(sepia, recording.sample(period=70).sample(event=1, period=5).as_file())
    assert {(row["core_type"], row["event"], row["count"]) for row in result.report("hw-events")["totals"]} == {
        ("core", "cycles", 70), ("atom", "cycles", 5)}
    assert result.summary()["cpu_seconds"] is None


def test_reports_begin_with_an_event_that_has_samples(sepia):
    recording = Recording(Event("dummy", config=9), Event("major-faults", config=6), Event("page-faults", config=2))
    summary = ImportedRecording(sepia, recording.sample(event=2).as_file()).summary()
    assert [(row["event"], row["samples"]) for row in summary["events"]] == [("page-faults", 1), ("major-faults", 0)]


def callers_of(result):
    rows = result.report("callstacks", "--group-by", "module")["rows"]
    return Counter({";".join(row["stack"]): row["samples"] for row in rows})


def with_three_modules(event):
    return Recording(event).map("/opt/leaf").map("/opt/middle", 2 * CODE).map("/opt/root", 3 * CODE)


def test_the_cpus_record_of_calls_is_a_stack(sepia):
    recording = with_three_modules(Event(fields=USUAL | perf.CALLCHAIN | perf.BRANCH_STACK, branches=perf.CALL_STACK))
    recording.sample(chain=(perf.IN_USER, CODE), branches=[(2 * CODE + 8, CODE), (3 * CODE + 8, 2 * CODE)])
    assert callers_of(ImportedRecording(sepia, recording.as_file())) == {"[truncated];root;middle;leaf": 1}


def test_a_deferred_chain_joins_the_samples_that_waited_for_it(sepia):
    recording = with_three_modules(Event(fields=USUAL | perf.CALLCHAIN))
    for cookie in (5, 5, 6):
        recording.sample(KERNEL_TEXT, misc=perf.KERNEL, chain=(perf.IN_KERNEL, KERNEL_TEXT, perf.DEFERRED, cookie))
        if len(recording.records) == 5:
            recording.note(perf.DEFERRED_CHAIN, words(5, 2, CODE + 8, 3 * CODE + 8))
    assert callers_of(ImportedRecording(sepia, recording.as_file())) == {"[truncated];root;leaf;vmlinux": 2,
                                                                         "[truncated];vmlinux": 1}


def test_the_kernel_is_named_only_from_a_list_that_the_user_vouches_for(sepia):
    recording = Recording().map("[kernel.kallsyms]_text", KERNEL_TEXT, 1 << 24, KERNEL_TEXT, -1, misc=perf.KERNEL)
    recording.map("/lib/modules/6.1/snd-hda.ko.xz", KERNEL_TEXT + (1 << 30), pid=-1, misc=perf.KERNEL)
    recording.sample(KERNEL_TEXT + 0x110, misc=perf.KERNEL).sample(KERNEL_TEXT + (1 << 30), misc=perf.KERNEL)
    recording.sample(KERNEL_TEXT + 0x110, misc=perf.GUEST_KERNEL)
    unnamed = ImportedRecording(sepia, recording.as_file())
    assert unnamed.samples_by("module") == {"vmlinux": 1, "snd_hda": 1, "[guest]": 1}
    assert all(name.startswith("[") for name in unnamed.samples_by("function"))
    assert "--kallsyms" in " ".join(unnamed.summary()["notes"])

    other_boot = KERNEL_TEXT + 0x4000000
    (sepia.directory / "list").write_bytes(b"\xef\xbb\xbf%x T _text\r\n%x T wanted\r\n%x T next\r\n" % (
        other_boot, other_boot + 0x100, other_boot + 0x200))
    assert ImportedRecording(sepia, recording.as_file(), "--kallsyms", "list").samples_by("function")["wanted"] == 1
    (sepia.directory / "list").write_bytes(b"")
    empty = ImportedRecording(sepia, recording.as_file(), "--kallsyms", "list")
    assert "list gives no address for _text" in " ".join(empty.summary()["notes"])


def test_another_machines_program_is_not_named_from_the_one_at_its_path(sepia):
    program = sepia.programs / "sepia"
    recording = Recording().map(str(program), length=program.stat().st_size)
    for offset in range(0, program.stat().st_size, 100_000):
        recording.sample(CODE + offset)
    result = ImportedRecording(sepia, recording.as_file())
    assert not any("sepia::" in name for name in result.samples_by("function"))
    assert "another machine" in " ".join(result.summary()["notes"])


def test_another_architecture_gives_modules_and_says_so(sepia):
    recording = plain(2, Event(fields=USUAL | perf.REGS_USER | perf.STACK_USER, registers=2**33 - 1))
    recording.features[perf.ARCHITECTURE] = perf.string("aarch64")
    result = ImportedRecording(sepia, recording.as_file())
    assert result.samples_by("module") == {"app": 2} and "aarch64" in result.process.stderr


def test_loads_keep_their_latency_and_source(sepia):
    fields = USUAL | perf.ADDR | perf.DATA_SRC | perf.WEIGHT_STRUCT
    recording = plain(0, Event("cpu/mem-loads,ldlat=30/P", type=4, config=0x1cd, fields=fields))
    load_that_hit_l3 = 2 | (2 | 64) << 5
    recording.sample(weight=9 << 32 | 70, data_address=0x7000, data_source=load_that_hit_l3)
    row, = ImportedRecording(sepia, recording.as_file()).report("memory")["rows"]
    assert (row["l3_percent"], row["mean_latency_cycles"]) == (100, 70)


def test_losses_are_counted_once_and_a_hardware_trace_is_passed_over(sepia):
    recording = plain(2).note(perf.LOST, words(1, 30)).note(perf.THROTTLE, words(0, 1, 1))
    recording.add(record(perf.AUX_TRACE, words(64, 0, 0, 0, 0)), record(perf.SAMPLE) * 8, record(200, words(1)))
    recording.sample().note(perf.LOST_SAMPLES, words(4)).note(perf.LOST_SAMPLES, words(30), time=0)
    result = ImportedRecording(sepia, recording.as_file())
    summary = result.summary()
    assert (summary["samples"], summary["lost_samples"], summary["throttles"]) == (3, 34, 1)
    assert "64 bytes of hardware trace" in result.process.stderr


@pytest.mark.parametrize("form", [Recording.as_file, Recording.as_pipe])
def test_standard_input_may_be_either_form(sepia, form):
    assert ImportedRecording(sepia, "-", input=form(plain()), text=False, errors=None).samples() == 10


@pytest.mark.parametrize("form", [Recording.as_file, Recording.as_pipe])
def test_a_truncated_recording_gives_the_samples_up_to_the_cut(sepia, form):
    recording = plain(10)
    data, size = form(recording), len(recording.records[-1])
    first = data.index(recording.records[2])
    for cut in (3, size + 8, 4 * size + 1, 10 * size - 1):
        result = ImportedRecording(sepia, data[:first + cut], "-q")
        assert result.samples() == cut // size
        assert "warning: perf.data is truncated" in result.process.stderr
        assert "is truncated" in " ".join(result.summary()["warnings"])


def test_a_cut_in_compressed_records_or_in_the_descriptions_is_told(sepia):
    recording = plain(10)
    size = len(recording.records[-1])
    result = ImportedRecording(sepia, recording.as_file()[:-20])
    assert result.samples() == 10 and "truncated after its samples" in result.process.stderr
    recording.compress(size // 2).records.pop()
    result = ImportedRecording(sepia, recording.as_pipe())
    assert result.samples() == 9 and "is truncated" in result.process.stderr


def test_the_recording_of_a_killed_perf_gives_its_samples(sepia):
    recording = plain(10)
    recording.features.clear()
    data = bytearray(recording.as_file())
    struct.pack_into("<Q", data, perf.DATA_SECTION_AT + 8, 0)
    result = ImportedRecording(sepia, bytes(data))
    assert result.samples() == 10 and "perf was killed" in result.process.stderr


def test_damaged_records_cost_what_they_hide(sepia):
    recording = plain(3).add(record(perf.SAMPLE, words(1, CODE))).sample().add(struct.pack("<IHH", 9, 0, 0)).sample()
    result = ImportedRecording(sepia, recording.as_file())
    assert result.samples() == 4
    assert "1 damaged sample" in result.process.stderr and "is damaged at byte" in result.process.stderr


@pytest.mark.parametrize("offset", [8, 16, 24, 32, 40, 48, 64, 112 + 128, 112 + 136])
@pytest.mark.parametrize("value", [2**40, 2**64 - 1])
def test_an_absurd_size_in_the_header_is_refused_in_little_memory(sepia, offset, value):
    data = bytearray(plain().as_file())
    struct.pack_into("<Q", data, offset, value)
    assert re.search("perf.data is (truncated or )?damaged", refusal(sepia.under("prlimit", "--as=300000000"),
                                                                     bytes(data)))


def test_what_cannot_be_imported_is_refused_by_name(sepia):
    bomb = record(perf.COMPRESSED, perf.ZSTD_FRAME + perf.zstd_block(b"\x08", 128 << 10) * 10_000)
    assert "unpacks to more than" in refusal(sepia, plain().add(bomb).as_pipe())
    assert "big-endian" in refusal(sepia, plain().as_file(b"2ELIFREP"))
    assert "does not know" in refusal(sepia, plain(1, Event(fields=USUAL | 1 << 40)).as_file())
    assert "describes no event" in refusal(sepia, b"PERFILE2" + words(16))
    assert "truncated" in refusal(sepia, plain().as_file()[:150])


def test_a_recording_without_samples_says_so(sepia):
    assert "No samples were taken" in " ".join(ImportedRecording(sepia, plain(0).as_file()).summary()["warnings"])


def test_hostile_names_stay_text(sepia):
    name = b"\x1b[2J\xff;\n=x"
    recording = Recording(Event(name)).name(name).map(b"/" + name).sample()
    recording.features[perf.ARCHITECTURE] = perf.string(name)
    result = ImportedRecording(sepia, recording.as_file())
    shown = [sepia.run("report", kind, "-r", result.path, errors="strict").stdout
             for kind in ("summary", "hotspots", "hw-events", "source", "asm")]
    for text in (result.process.stderr, result.folded(), *shown):
        assert "\x1b" not in text and r"\x1b[2J\xff" in text
