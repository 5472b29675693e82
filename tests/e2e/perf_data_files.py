"""Writes recordings as perf would, from perf_event_open(2) and perf.data-file-format.txt; and imports them."""

import struct
from dataclasses import dataclass

from sepia_cli import Result

# perf_event_sample_format
(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE,
 WEIGHT_STRUCT) = (1 << bit for bit in range(25))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
# perf_event_read_format
ENABLED, RUNNING, READ_ID, GROUP, READ_LOST = 1, 2, 4, 8, 16
# perf_branch_sample_type
ANY_BRANCH, ANY_CALL = 1 << 3, 1 << 4
CALL_STACK, HW_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19
# Kinds of record
MMAP, LOST, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2, LOST_SAMPLES, CGROUP_PATH = 1, 2, 3, 4, 5, 7, 9, 10, 13, 19
DEFERRED_CHAIN, ATTRIBUTE, ROUND, AUX_TRACE, FEATURE, COMPRESSED, COMPRESSED_ALIGNED = 22, 64, 68, 71, 80, 81, 83
# Features
TRACING, BUILD_IDS, HOST, ARCHITECTURE, EVENT_NAMES, PMUS = 1, 2, 3, 6, 12, 16
# Modes of a record, and markers in a chain
KERNEL, USER, GUEST_KERNEL = 1, 2, 4
IN_KERNEL, IN_USER, DEFERRED = -128, -512, -640

HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
SAMPLE_ID_ALL = 1 << 18
ZSTD_FRAME = b"\x28\xb5\x2f\xfd\x00\x38"  # RFC 8878: no size, no checksum, and a window of 128 KiB.
PID, CODE = 100, 0x400000
DATA_SECTION_AT = 40


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


def halves(*values):
    return struct.pack(f"<{len(values)}I", *(value % 2**32 for value in values))


def padded(text):
    text = text if isinstance(text, bytes) else text.encode()
    return text + bytes(8 - len(text) % 8)


def string(text):
    return halves(len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def zstd_block(content, repeats=None):
    """Stores `content` as it is, or repeats its one byte."""
    return (len(content) << 3 if repeats is None else repeats << 3 | 2).to_bytes(3, "little") + content


@dataclass
class Event:
    name: str = "cpu-clock"
    type: int = SOFTWARE
    config: int = 0
    fields: int = USUAL
    period: int = 1_000_000
    read_format: int = 0
    branches: int = 0
    registers: int = 0
    flags: int = SAMPLE_ID_ALL
    size: int = 128

    def attributes(self):
        whole = halves(self.type, self.size) + words(self.config, self.period, self.fields, self.read_format,
                                                     self.flags, 0, 0, 0, self.branches, self.registers, 64,
                                                     self.registers)
        return whole.ljust(self.size, b"\0")[:self.size]

    def readings(self, values):
        def each(*pairs):
            return words(*(value for flag, value in pairs if not flag or self.read_format & flag))

        times = (ENABLED, 50), (RUNNING, 50)
        if not self.read_format & GROUP:
            (counter, value), = values
            return each((0, value), *times, (READ_ID, counter), (READ_LOST, 0))
        return each((0, len(values)), *times) + b"".join(each((0, value), (READ_ID, counter), (READ_LOST, 0))
                                                         for counter, value in values)

    def branch_stack(self, pairs):
        return (words(len(pairs)) + (words(-1) if self.branches & HW_INDEX else b"")
                + b"".join(words(*(*branch, 0)[:3]) for branch in pairs)
                + (words(*[3] * len(pairs)) if self.branches & BRANCH_COUNTERS else b""))


class Recording:
    """The event at index N has one counter, whose id is N + 1. Times rise by themselves unless they are given."""

    def __init__(self, *events):
        self.events = events or (Event(),)
        self.records = []
        self.time = 10**9
        names = b"".join(event.attributes() + halves(1) + string(event.name) + words(index + 1)
                         for index, event in enumerate(self.events))
        self.features = {HOST: string("elsewhere"), ARCHITECTURE: string("x86_64"),
                         EVENT_NAMES: halves(len(self.events), self.events[0].size) + names}

    def at(self, time):
        self.time += 1000
        return self.time if time is None else time

    def note(self, kind, body, misc=USER, time=None, tid=PID, cpu=0):
        """Any record of the kernel but a sample."""
        parts = {TID: halves(PID, tid), TIME: words(self.at(time)), ID: words(1), STREAM_ID: words(1), CPU: words(cpu),
                 IDENTIFIER: words(1)}
        fields = self.events[0].fields if self.events[0].flags & SAMPLE_ID_ALL else 0
        self.records.append(record(kind, body + b"".join(part for bit, part in parts.items() if fields & bit), misc))
        return self

    def name(self, name, pid=PID, by_exec=False, **more):
        return self.note(COMM, halves(pid, pid) + padded(name), USER | by_exec << 13, **more)

    def map(self, path, start=CODE, length=0x1000, offset=0, pid=PID, **more):
        return self.note(MMAP, halves(pid, pid) + words(start, length, offset) + padded(path), **more)

    def fork(self, pid, parent=PID):
        return self.note(FORK, halves(pid, parent, pid, parent) + words(self.time))

    def sample(self, address=CODE, event=0, pid=PID, cpu=0, period=1_000_000, time=None, misc=USER, chain=(),
               readings=None, raw=b"abcd", branches=(), weight=0, data_address=0, data_source=0, cgroup=0):
        described = self.events[event]
        registers = words(2, *[7] * described.registers.bit_count())
        parts = {
            IDENTIFIER: words(event + 1), IP: words(address), TID: halves(pid, pid), TIME: words(self.at(time)),
            ADDR: words(data_address), ID: words(event + 1), STREAM_ID: words(event + 1), CPU: words(cpu),
            PERIOD: words(period), READ: described.readings(readings or [(event + 1, self.time)]),
            CALLCHAIN: words(len(chain), *chain), RAW: halves(len(raw)) + raw,
            BRANCH_STACK: described.branch_stack(branches), REGS_USER: registers,
            STACK_USER: words(64, *range(8), 48), WEIGHT | WEIGHT_STRUCT: words(weight), DATA_SRC: words(data_source),
            TRANSACTION: words(5), REGS_INTR: registers, PHYS_ADDR: words(6), CGROUP: words(cgroup),
            DATA_PAGE_SIZE: words(4096), CODE_PAGE_SIZE: words(4096), AUX: words(16, 1, 2)}
        self.records.append(record(SAMPLE, b"".join(part for bit, part in parts.items() if described.fields & bit),
                                   misc))
        return self

    def add(self, *records):
        self.records += records
        return self

    def compress(self, piece, kind=COMPRESSED):
        """All records so far become one stream, which is cut every `piece` bytes, whatever lies there."""
        data = b"".join(self.records)
        blocks = [zstd_block(data[at:at + piece]) for at in range(0, len(data), piece)]
        blocks[0] = ZSTD_FRAME + blocks[0]
        self.records = [record(kind, block if kind == COMPRESSED else words(len(block)) + padded(block))
                        for block in blocks]
        return self

    def as_pipe(self):
        events = [record(ATTRIBUTE, event.attributes() + words(index + 1)) for index, event in enumerate(self.events)]
        features = [record(FEATURE, words(number) + padded(body)) for number, body in sorted(self.features.items())]
        return b"PERFILE2" + words(16) + b"".join(events + features + self.records)

    def as_file(self, magic=b"PERFILE2"):
        ids = words(*range(1, len(self.events) + 1))
        table = b"".join(event.attributes() + words(104 + 8 * index, 8) for index, event in enumerate(self.events))
        data, data_at = b"".join(self.records), 104 + len(ids) + len(table)
        header = magic + words(104, self.events[0].size + 16, 104 + len(ids), len(table), data_at, len(data), 0, 0,
                               sum(1 << number for number in self.features), 0, 0, 0)
        places, bodies = b"", b""
        for _, body in sorted(self.features.items()):
            places += words(data_at + len(data) + 16 * len(self.features) + len(bodies), len(body))
            bodies += body
        return header + ids + table + data + places + bodies


class ImportedRecording(Result):
    """`source` is a path, or the bytes of a recording. The `process` is the finished import."""

    def __init__(self, sepia, source, *options, **run_options):
        name = f"imported-{len(list(sepia.directory.glob('imported-*')))}"
        if isinstance(source, bytes):
            (sepia.directory / "perf.data").write_bytes(source)
            source = "perf.data"
        super().__init__(sepia, name, sepia.run("import", source, "-r", name, *options, **run_options))

    def samples_by(self, key, *options):
        rows = self.report("hotspots", "--group-by", key, *options)["rows"]
        return {row[key.replace("-", "_")]: row["samples"] for row in rows if row["samples"]}

    def samples(self):
        return self.query("SELECT samples FROM summary")[0][0]

    def totals(self):
        return {row["event"]: row["count"] for row in self.report("hw-events")["totals"]}
