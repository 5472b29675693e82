"""Reports of ten million samples, and of a very large program, beside perf's."""

import struct
from array import array
from pathlib import Path

from collecting import PERF_RECORD, SEPIA_COLLECT, SEPIA_REPORT, WORK
from measure import BUILT_TESTS, MIB, SEPIA, Row, Unavailable, at_most, json_of, number, run, spread, summary, versus

SAMPLES = 10_000_000
PERF_PATIENCE = 120  # Seconds.
# From perf_event.h, and perf's perf.data-file-format.txt.
EXIT, SAMPLE, FINISHED_ROUND = 4, 9, 68
DATA_SECTION_AT, FEATURE_BITS = 40, slice(72, 104)
SAMPLE_WORDS, TIME_WORD = 5, 3  # Header, address, thread, time, period.


def lengthen(source: Path, target: Path) -> None:
    """Repeats a flat recording's samples, at later times, until it holds SAMPLES of them."""
    file = source.read_bytes()
    start, size = struct.unpack_from("QQ", file, DATA_SECTION_AT)
    others, samples, at = bytearray(), array("Q"), start
    while at < start + size:
        kind, _, length = struct.unpack_from("IHH", file, at)
        if kind == SAMPLE and length != 8 * SAMPLE_WORDS:
            raise Unavailable("this perf writes other fields in a flat sample")
        if kind == SAMPLE:
            samples.frombytes(file[at:at + length])
        elif kind != EXIT:
            others += file[at:at + length]
        at += length
    time = max(samples[TIME_WORD::SAMPLE_WORDS])
    with target.open("wb") as out:
        out.write(file[:start] + others)
        for done in range(0, SAMPLES, len(samples) // SAMPLE_WORDS):
            batch = samples[:SAMPLE_WORDS * (SAMPLES - done)]
            times = range(time + 10_000 * done, time + 10_000 * (done + len(batch) // SAMPLE_WORDS), 10_000)
            batch[TIME_WORD::SAMPLE_WORDS] = array("Q", times)
            out.write(batch.tobytes() + struct.pack("IHH", FINISHED_ROUND, 0, 8))
        growth = out.tell() - at
        table = array("Q", file[at:at + 16 * int.from_bytes(file[FEATURE_BITS], "little").bit_count()])
        table[::2] = array("Q", (offset + growth for offset in table[::2]))
        out.write(table.tobytes() + file[at + 8 * len(table):])
        out.seek(DATA_SECTION_AT)
        out.write(struct.pack("QQ", start, size + growth))


def report(rounds: int, _seconds: float) -> list[Row]:
    """`report hotspots` on 10 million samples: those of g++, repeated, and generated ones with stacks."""
    run(*PERF_RECORD, "-F", 10_000, "--", *WORK["g++"](Path.cwd()))
    lengthen(Path("perf.data"), Path("long.data"))
    run(SEPIA, "import", "long.data", "-r", "flat")
    if summary("flat")["samples"] != SAMPLES:
        raise Unavailable("the lengthened recording did not import whole")
    run(BUILT_TESTS / "report_bench", SAMPLES, 500_000, "stacks.db")
    hotspots = [SEPIA, "report", "hotspots", "-r"]
    commands = {"perf": ["perf", "report", "--stdio", "-i", "long.data"],
                "the same flat samples": [*hotspots, "flat"],
                "500,000 stacks": [*hotspots, "stacks.db"],
                "500,000 stacks, filtered to a tenth of the time": [*hotspots, "stacks.db", "--time-filter", "100:162"],
                # The worst case: a report adds up the samples inside the range or those outside, whichever are fewer.
                "500,000 stacks, filtered to half": [*hotspots, "stacks.db", "--time-filter", "100:412"]}
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run(*command))
    theirs = costs.pop("perf")
    rows = []
    for name, ours in costs.items():
        what = f"Hotspots of 10 million samples, {name}"
        rows += [versus(what, [cost.wall for cost in ours], [cost.wall for cost in theirs], " s", 20),
                 at_most(f"{what}: memory", [cost.peak_bytes / MIB for cost in ours], " MiB", 500,
                         spread([cost.peak_bytes / MIB for cost in theirs], " MiB"))]
    return rows


def large_debug(_rounds: int, _seconds: float) -> list[Row]:
    """From the exit of Ceph's tools, with their 520 MiB of compressed DWARF, to a first report by line."""
    if not Path("/usr/share/doc/ceph-common-dbg").exists():
        raise Unavailable("ceph-common-dbg is not installed")
    work = ["bash", "-c", "for n in $(seq 20); do radosgw-admin --help; rbd help; done >/dev/null; "
            "echo $EPOCHREALTIME >ended"]
    by_line = [*SEPIA_REPORT, "--group-by", "source-line"]
    ours = run(*SEPIA_COLLECT, "--", *work), run(*by_line)
    waited = ours[1].ended - float(Path("ended").read_text())
    with_lines = sum(row["self_percent"]
                     for row in json_of(*by_line, "--filter", "module!=vmlinux", "--format", "json")["rows"]
                     if row["source_line"])
    run(*PERF_RECORD, "--", *work)
    theirs = run("sh", "-c", f"timeout {PERF_PATIENCE} perf report --stdio --sort srcline; test $? -le 124")
    given_up = "perf was stopped there" if theirs.wall >= PERF_PATIENCE else ""
    return [
        versus("Ceph's debug package: from exit to a report by line", [waited], [theirs.wall], " s", 1, given_up),
        versus("Ceph's debug package: memory", [max(cost.peak_bytes for cost in ours) / MIB], [theirs.peak_bytes / MIB],
               " MiB", 1, f"lines for {number(with_lines)}% of user time")]
