"""Makes Intel PT traces without the hardware: a real program is stepped with ptrace, and its path is written as the
packets of the Intel SDM, volume 3, "Intel Processor Trace"."""

import ctypes
import functools
import os
import signal
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import perf_data_files as perf
from perf_data_files import halves, record, words

PMU_TYPE, TIME_PACKETS, PLAIN_RETURNS = 8, 1 << 10, 1 << 11
AUX, SWITCH_CPU_WIDE, TRACE_INFO, CPU_ID = 11, 15, 70, 9
TRUNCATED, SWITCH_OUT, EXCLUDE_KERNEL = 1, 1 << 13, 1 << 5
START, NANOSECONDS_EACH = 2 * 10**9, 10

PSB, PSBEND, OVF, MODE_64 = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x99\x01"
TIP, TIP_PGE, TIP_PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
PREFIXES = bytes([0x66, 0x67, 0x2e, 0x3e, 0x26, 0x36, 0x64, 0x65, 0xf0, 0xf2, 0xf3, *range(0x40, 0x50)])


def classify(code):
    """What the instruction does, and for a conditional branch how long it is."""
    rest = code.lstrip(PREFIXES)
    prefixes = len(code) - len(rest)
    if 0x70 <= rest[0] <= 0x7f or 0xe0 <= rest[0] <= 0xe3:
        return "branch", prefixes + 2
    if rest[0] == 0x0f and 0x80 <= rest[1] <= 0x8f:
        return "branch", prefixes + 6
    if rest[0] == 0xff and rest[1] >> 3 & 7 in (2, 4):
        return "indirect call" if rest[1] >> 3 & 7 == 2 else "indirect jump", 0
    return {0xe8: "call", 0xc3: "return", 0xc2: "return"}.get(rest[0], "syscall" if rest[:2] == b"\x0f\x05" else ""), 0


@dataclass
class Run:
    """From the program's SIGTRAP to its exit, with addresses that are not randomised."""
    steps: list
    kinds: dict
    mappings: list  # Of start, length, offset and path.

    @classmethod
    def of(cls, program):
        trace_me, peek_user, single_step, instruction_pointer, no_randomising = 0, 3, 9, 16 * 8, 0x40000
        libc = ctypes.CDLL(None)
        libc.ptrace.argtypes, libc.ptrace.restype = [ctypes.c_long] * 4, ctypes.c_ulong

        def prepare():
            libc.personality(no_randomising)
            libc.ptrace(trace_me, 0, 0, 0)

        process = subprocess.Popen([program, "stop"], preexec_fn=prepare)
        os.waitpid(process.pid, 0)
        libc.ptrace(7, process.pid, 0, 0)
        _, status = os.waitpid(process.pid, 0)
        lines = [line.split() for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines()]
        run = cls([], {}, [(int(span.split("-")[0], 16), int(span.split("-")[1], 16) - int(span.split("-")[0], 16),
                            int(offset, 16), rest[-1]) for span, rights, offset, *rest in lines if rights == "r-xp"])
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            while os.WIFSTOPPED(status):
                pending = os.WSTOPSIG(status) if os.WSTOPSIG(status) != signal.SIGTRAP else 0
                address = libc.ptrace(peek_user, process.pid, instruction_pointer, 0)
                if pending and run.steps[-1] == address:
                    run.steps.pop()  # The handler runs first.
                elif not pending and run.steps[-1:] != [address]:  # A repeated string instruction is one.
                    run.steps.append(address)
                    if address not in run.kinds:
                        run.kinds[address] = classify(os.pread(memory.fileno(), 16, address))
                libc.ptrace(single_step, process.pid, 0, pending)
                _, status = os.waitpid(process.pid, 0)
        process.returncode = status
        assert status == 0
        return run


@functools.cache
def build_id_of(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    return bytes.fromhex(notes.partition("Build ID: ")[2].partition("\n")[0])


def with_address(kind, address):
    return bytes([kind | 3 << 5]) + address.to_bytes(6, "little")


@dataclass
class Buffer:
    """What one CPU writes."""
    is_timed: bool = True
    compresses_returns: bool = True
    packets: bytearray = field(default_factory=bytearray)
    bits: list = field(default_factory=list)
    sites: list = field(default_factory=list)  # Of the calls since the last PSB that have not returned.
    last_psb: int = -10**9

    def add(self, packet, time=None):
        while self.bits:
            some, self.bits = self.bits[:6], self.bits[6:]
            self.packets.append(int("1" + "".join(map(str, some)) + "0", 2))
        if time is not None and self.is_timed:
            self.packets += b"\x19" + time.to_bytes(7, "little")
        self.packets += packet

    def synchronize(self, time, address=None):
        if len(self.packets) - self.last_psb >= 1024:
            self.add(PSB)
            self.last_psb, self.sites = len(self.packets), []
            self.add(MODE_64 + (with_address(FUP, address) if address else b"") + PSBEND, time)

    def leave(self, kind, size, address, target, time):
        """The packets for an instruction after which tracing goes on."""
        if kind == "branch":
            self.bits.append(int(target != address + size))
        elif kind == "return" and self.sites and 0 < target - self.sites.pop() <= 8 and self.compresses_returns:
            self.bits.append(1)
        elif kind in ("return", "indirect call", "indirect jump"):
            if kind == "return":
                self.sites = []
            self.add(with_address(TIP, target), time)


class Tracer:
    """Writes a run as a recording. A thread's time goes on by NANOSECONDS_EACH with each instruction."""

    def __init__(self, mappings, is_by_cpu=True, is_timed=True, compresses_returns=True, cpu="GenuineIntel,6,85,4",
                 clock=(0, 1, 0)):
        config = is_timed * TIME_PACKETS | (not compresses_returns) * PLAIN_RETURNS
        self.recording = perf.Recording(perf.Event("intel_pt//u", PMU_TYPE, config, perf.USUAL & ~perf.PERIOD, 1,
                                                   flags=perf.SAMPLE_ID_ALL | EXCLUDE_KERNEL))
        self.recording.features[perf.PMUS] = halves(1, PMU_TYPE) + perf.string("intel_pt")
        self.recording.features[CPU_ID] = perf.string(cpu)
        self.recording.add(record(TRACE_INFO, halves(1, 0) + words(
            PMU_TYPE, *clock, 1, TIME_PACKETS, PLAIN_RETURNS, 3 if is_by_cpu else 0, 0, is_by_cpu, *[0] * 7)))
        self.recording.name("traced", by_exec=True)
        for start, length, offset, path in mappings:
            self.recording.map(path, start, length, offset)
        self.set_build_ids({path: build_id_of(path) for *_, path in mappings if path.startswith("/")})
        self.is_by_cpu = is_by_cpu
        self.buffers = [Buffer(is_timed, compresses_returns) for _ in range(2)]
        self.announced = [0, 0]
        self.time = START
        self.is_cpu_wide = False

    def set_build_ids(self, by_path):
        self.recording.features[perf.BUILD_IDS] = b"".join(
            record(0, halves(-1) + build_id.ljust(24, b"\0") + perf.padded(path), perf.USER)
            for path, build_id in by_path.items())

    def announce(self, cpu, tid, flags=0):
        buffer = self.buffers[cpu]
        buffer.add(b"")
        self.time += 1000
        if self.is_cpu_wide:
            self.recording.note(SWITCH_CPU_WIDE, halves(0, 0), SWITCH_OUT, self.time, tid, cpu)
        else:
            self.recording.note(AUX, words(self.announced[cpu], len(buffer.packets) - self.announced[cpu], flags),
                                time=self.time, tid=tid, cpu=cpu)
        self.announced[cpu] = len(buffer.packets)
        self.time += 1000

    def turn(self, run, first, last, cpu=0, tid=perf.PID, keeps=lambda address: True, overflow=range(0), flags=0):
        """The thread runs its steps from `first` up to `last`, and is then switched out."""
        buffer, is_on = self.buffers[cpu], False
        buffer.sites = []
        for index in range(first, last):
            address, (kind, size) = run.steps[index], run.kinds[run.steps[index]]
            self.time += NANOSECONDS_EACH
            if index in overflow or not keeps(address):
                continue
            if index - 1 in overflow:
                buffer.bits, buffer.sites = [], []
                buffer.add(OVF)
                buffer.add(with_address(FUP, address), self.time)
                is_on = True
            buffer.synchronize(self.time, address if is_on else None)
            if not is_on:
                buffer.add(MODE_64 + with_address(TIP_PGE, address), self.time)
            if kind.endswith("call") and kind != "syscall":
                buffer.sites = buffer.sites[-63:] + [address]
            is_on = kind != "syscall" and keeps(run.steps[index + 1])
            if is_on:
                buffer.leave(kind, size, address, run.steps[index + 1], self.time)
            else:
                buffer.add(bytes([TIP_PGD]) if kind == "syscall" else with_address(TIP_PGD, run.steps[index + 1]),
                           self.time)
        if is_on:
            buffer.add(with_address(FUP, run.steps[last]) + bytes([TIP_PGD]), self.time)
        self.announce(cpu, tid, flags)
        return self

    def add_packets(self, packets, offset=0, index=0, cpu=0, tid=perf.PID, reference=START):
        data = bytes(packets).ljust((len(packets) + 7) // 8 * 8, b"\0")
        header = words(len(data), offset, reference) + halves(index, tid, cpu if self.is_by_cpu else -1, 0)
        self.recording.add(record(perf.AUX_TRACE, header) + data)

    def as_file(self, piece=10**9):
        """perf stores what it finds at each look, which may end anywhere."""
        for cpu, buffer in enumerate(self.buffers):
            for offset in range(0, len(buffer.packets), piece):
                self.add_packets(buffer.packets[offset:offset + piece], offset, cpu, cpu)
        return self.recording.as_file()


def executable_segments(path, base):
    """As the loader would map them, given the address of the file's first byte."""
    data = Path(path).read_bytes()
    table, = struct.unpack_from("<Q", data, 32)
    headers = [struct.unpack_from("<IIQQQQ", data, table + 56 * index) for index in range(data[56])]
    lowest = min(address for kind, _, _, address, _, _ in headers if kind == 1)
    return [((base + address - lowest) & ~0xfff, (size + address % 0x1000 + 0xfff) & ~0xfff, offset & ~0xfff, str(path))
            for kind, flags, offset, address, _, size in headers if kind == 1 and flags & 1]
