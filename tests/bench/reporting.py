"""Reports of ten million samples, beside perf's."""

import struct
from array import array
from pathlib import Path

from collecting import PERF_RECORD, WORK
from measure import BUILT_TESTS, MIB, SEPIA, Row, Unavailable, at_most, run, spread, summary, versus

SAMPLES = 10_000_000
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
                "500,000 stacks, filtered by time": [*hotspots, "stacks.db", "--time-filter", "1:"]}
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run(*command))
    theirs = costs.pop("perf")
    rows = []
    for name, ours in costs.items():
        what = f"Hotspots of 10 million samples, {name}"
        rows += [versus(what, [cost.wall for cost in ours], [cost.wall for cost in theirs], " s",
                        None if "filtered" in name else 20),
                 at_most(f"{what}: memory", [cost.peak_bytes / MIB for cost in ours], " MiB", 500,
                         spread([cost.peak_bytes / MIB for cost in theirs], " MiB"))]
    return rows
