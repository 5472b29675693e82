"""Writes well-formed inputs for the fuzzers to start from. Argument: a directory, which gets one for each target."""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import perf_data_files as perf  # noqa: E402
import processor_traces as pt  # noqa: E402


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


def counted(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def perf_ring() -> Iterator[bytes]:
    def record(kind: int, body: bytes, misc: int = 2) -> bytes:
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    thread = 7 << 32 | 7
    stacks = words(4, -128, 0xffffffff81000000, -512, 0x1000, 2, *range(17), 160, *range(20), 152)
    yield record(9, words(0, 0x1000, thread, 9, 1)) + record(9, words(1, 0x1000, thread, 5, 1, 1000))
    yield record(9, words(2, 0x1000, thread, 9, 1) + stacks)
    yield record(9, words(3, 0x1000, thread, 9, 0x5000, 1, 1000) + stacks + words(40, 0x68100142))
    bodies = {10: words(thread, 0x1000, 0x1000, 0, 8, 12, 0, 5) + b"/bin/sh\0", 3: words(thread) + b"name\0\0\0\0"}
    for kind in range(1, 22):
        yield record(kind, bodies.get(kind, words(thread, thread, 3)) + words(thread, 3, 1, 0), misc=0x2002)


def driver_ring() -> Iterator[bytes]:
    def record(kind: int, flags: int, body: bytes) -> bytes:
        return struct.pack("<BBHIQ", kind, 1, flags, 16 + len(body), 99) + body

    sample = words(7 << 32 | 7, 0x1000, 1000 << 32 | 3000)
    yield record(1, 0, sample) + record(0, 0, b"")
    for kind in 1, 2, 3:
        yield record(kind, 0x1f09, sample + words(1, 5, 2, -9, -8, 1, 0x1200, *range(17), 0x7000, 160, *range(20)))
    for kind in range(4, 9):
        yield record(kind, 0, words(7 << 32 | 7, 1 << 32 | 1) + b"name".ljust(16, b"\0"))
    yield record(9, 4, words(7 << 32 | 7, 0x1000, 0x1000, 0, 12, 8) + b"/bin/sh\0") + record(10, 0, words(3, 1))


def unwinder() -> Iterator[bytes]:
    def expression(*operations: tuple[int, int]) -> bytes:
        return bytes([len(operations)]) + b"".join(bytes([code, operand, 0]) for code, operand in operations)

    simple, framed, missing = bytes([4, 7, 8, *[0] * 6]), bytes([4, 6, 16, 0, 0x70, *[0] * 4]), bytes([1, *[0] * 8])
    plt = expression((0x77, 8), (0x80, 0), (0x3f, 0), (0x1a, 0), (0x3b, 0), (0x2a, 0), (0x33, 0), (0x24, 0), (0x22, 0))
    general = bytes([6, 0, 16]) + plt + bytes([1, 16, 2]) + expression((0x9c, 0), (0x23, 0x78))
    for flags in range(8):
        yield general + simple + framed + missing + bytes([flags, *[0] * 18]) + words(*range(2, 20))


def eh_frame() -> Iterator[bytes]:
    code, table = 0x100, b""
    programs = [b"\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x48\x0c\x07\x08\x41\x0b", b"\x07\x10",
                b"\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22\x10\x03\x02\x77\x00\x09\x06\x03"]
    table += counted(b"\0\0\0\0\x01zR\0\x01\x78\x10\x01\x03\x0c\x07\x08\x90\x01\0\0")
    for number, program in enumerate(programs):
        table += counted(struct.pack("<IIIB", len(table) + 4, code + 16 * number, 16, 0) + program.ljust(23, b"\0"))
    text = b"\xe8\x0b\0\0\0\x55\x48\x89\xe5\xff\x14\x25\x0f\x05\xc3\xc3" * 4
    names = b"\0.eh_frame\0.shstrtab\0".ljust(24, b"\0")
    start, end = code + len(text), code + len(text) + len(table)
    header = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack(
        "<HHIQQQIHHHHHH", 3, 62, 1, code + 0x30, 64, end + len(names), 0, 64, 56, 1, 64, 3, 2)
    segment = struct.pack("<II", 1, 5) + words(0, 0, 0, end, end, 4096)
    sections = (bytes(64) + struct.pack("<II", 1, 1) + words(2, start, start, len(table), 0, 8, 0)
                + struct.pack("<II", 11, 3) + words(0, 0, end, len(names), 0, 1, 0))
    yield (header + segment).ljust(code, b"\0") + text + table + names + sections


def moved_code() -> Iterator[bytes]:
    """The same file, with a loop, a jump through a table, calls in a row and a repeated move as its functions."""
    functions = ["31c0 4801f8 48ffcf 75f8 e801000000 c3", "488d1502000000 ffe0 7402 f3a4 c3 909090",
                 "ffd0 ffd0 e8d7ffffff 89c7 e9e0ffffff"]
    for file in eh_frame():
        yield file[:0x100] + bytes.fromhex("".join(functions)) + file[0x130:]


def perf_data() -> Iterator[bytes]:
    grouped = perf.Event(fields=perf.WEIGHT_STRUCT - 1, registers=0x1c0, branches=8, read_format=perf.GROUP | 4)
    for events in ((), (grouped, perf.Event("page-faults", config=2))):
        recording = perf.Recording(*events).name("app").map("/opt/app").fork(200)
        recording.sample(chain=(perf.IN_USER, 1, 2), branches=[(1, 2)]).add(perf.record(perf.ROUND)).sample(pid=200)
        yield from (recording.as_file(), recording.as_pipe(), recording.compress(100).as_file())
    tracer = pt.Tracer([])
    tracer.buffers[0].synchronize(pt.START, perf.CODE)
    tracer.announce(0, perf.PID, pt.TRUNCATED)
    yield from (tracer.as_file(piece=9), tracer.recording.as_pipe())


def processor_trace() -> Iterator[bytes]:
    known, unknown = 0x1000, 0x9000
    opening = pt.PSB + b"\x19" + bytes(range(7)) + pt.MODE_64 + pt.with_address(pt.FUP, known) + pt.PSBEND
    away = b"\x06" + pt.with_address(pt.TIP, unknown) + b"\x0c\x59\x01" + pt.with_address(pt.TIP, known)
    off = pt.with_address(pt.FUP, known) + bytes([pt.TIP_PGD]) + pt.with_address(pt.TIP_PGE, known)
    yield opening + away + off + away + pt.OVF + pt.with_address(pt.FUP, known) + opening + away


def branch_records() -> Iterator[bytes]:
    steps = [4, 2, 1, 0, 8, 6, 2, 0, 9, 2, 1, 0, 0, 12, 0, 1, 22, 11, 1, 0]
    entries = [byte for step in (0, 0, 1, 1, 2, 0, 3, 4, 0, 2) for byte in (step, 3)]
    yield bytes([5, 2, *steps, 0, 3, 6, 0, 4, 4, *entries])


def perf_stat() -> Iterator[bytes]:
    yield b"# started on Fri\n\n12.5,msec,task-clock,125,100.00,0.9,CPUs utilized\n<not supported>,,cycles,0,100.00,,\n"
    yield b"  1.0005,CPU1,40,,cpu_core/topdown-retiring/,5,50.00,,\n  2.0,CPU1,<not counted>,,cpu_atom/cycles/,0,0.00\n"
    yield b'\xef\xbb\xbfS0-D0-C1;2;"1.234,5";Joules;power/energy-pkg/;0,25%;100;99,10;;\r\n'
    yield b"sh-12\t7\t\tcpu/event=0xc0,cmask=1/u\t/group\t9\t100.00\n5\tns\tduration_time\t5\t100.00\n"
    yield "1,,slots,1,100.00\n2,,UOPS_ISSUED.ANY:u,1,100.00\n".encode("utf-16")


def jit_files() -> Iterator[bytes]:
    def record(kind: int, body: bytes) -> bytes:
        return struct.pack("<IIQ", kind, 16 + len(body), 1) + body

    yield b"1000 40 JS:*f a.js:1\r\n0x1020 0X10 _ZN1a1fEv\n10f0\t8 last"
    yield (struct.pack("<6I", 0x4A695444, 1, 40, 62, 0, 7) + words(1, 0)
           + record(0, words(7, 0x1000, 0x1000, 16, 0) + b"f\0" + bytes(16))
           + record(1, words(7, 0x1040, 0x1000, 0x1040, 16, 0)) + record(3, b""))


def formula() -> Iterator[bytes]:
    yield b"100 * (a + min(b, 2.5e3) - max(c.d:u, -1)) / e if f > 0 & g <= 1 | h else #NA"
    yield b"'cpu/event=1/' / Retiring(%) >= x[0] && 0x10 || y == 1 != z"


def event_name() -> Iterator[bytes]:
    for text in (b"{cycles,instructions}:u,r01c2", b"cpu_core/event=0x3c,umask=0,edge,name=x/kpp", b"page-faults:k",
                 b"UOPS_ISSUED.ANY:c1:e1:sup", b"adl_glc::UOPS_ISSUED:ANY:c=1", b"L1-dcache-load-misses",
                 b"cpu/event=0xc0,offcore_rsp=0x10001/", b"sched:sched_switch"):
        yield from (text, text + b" ")


def chunk() -> Iterator[bytes]:
    def column(name: bytes, body: bytes) -> bytes:
        return bytes([len(name)]) + name + bytes([len(body)]) + body

    plain = (column(b"time_us", b"\x02\x02\xd0\x0f\x01") + column(b"period", b"\x00\x09") + column(b"kind", b"\0\1")
             + column(b"thread", b"\x01\x00\x01\x00") + column(b"leaf", b"\x03\x03\x02\x05"))
    yield b"\x03" + plain
    # A zstd frame of one raw block (RFC 8878, section 3.1.1).
    yield b"\x83\x28\xb5\x2f\xfd\x20" + bytes([len(plain)]) + (len(plain) << 3 | 1).to_bytes(3, "little") + plain


def stored_code() -> Iterator[bytes]:
    names = b"\1\x10\4main\5.cold" + b"\1\x40\4puts" + b"\2\0\4main" + b"\2\0\3a.c\0\0"
    frames = b"\3" + b"\0\2\0" * 2 + b"\0\x0e\2" + b"\0\0\2"
    yield b"\1" + names + frames + b"\2\1\1\2\2" + b"\2\x90\xc3"


def go_table() -> Iterator[bytes]:
    header = b"\xf1\xff\xff\xff\0\0\1\x08" + words(1, 0, 0x1000, 72, 0, 0, 80, 88)
    yield header + b"main.f\0\0" + b"\0\2\4\x30\x20\0\0\0" + struct.pack("<15I", 0, 16, 0x40, 0, 0, 0, 0, 0, 1, *
                                                                         [0] * 6)


def line_table() -> Iterator[bytes]:
    settings = b"\x01\x01\x01\xfb\x0e\x0d\0\1\1\1\1\0\0\0\1\0\0\1"
    program = b"\0\x09\x02" + words(0x1000) + b"\x13\x05\x03\x4b\x03\x7f\x04\x01\x08\x09\x04\0\x01\x02\x10\0\x01\x01"
    yield counted(b"\4\0" + counted(settings + b"src\0\0a.c\0\1\0\0\0") + program)
    entries = b"\1\1\x08\2/d\0../e\0" + b"\3\1\x1f\2\x0b\5\x1e\2" + (bytes(4) + b"\1" + bytes(16)) * 2
    yield counted(b"\5\0\x08\0" + counted(settings + entries) + program)


def managed() -> Iterator[bytes]:
    """A process at 0x10000, in which interpreted code has called compiled code that has a function inlined."""
    def process(kind: int, *contents: tuple[int, bytes], at: int = 0x110a0) -> bytes:
        memory = bytearray(0x1400)
        registers = words(kind, 0, 0, 0, 0, 0, 0, 0x10110, 0x10100, *[0] * 8, at)
        for offset, content in ((0, registers), (0x10a0, b"\x90\xcc"), *contents):
            memory[offset:offset + len(content)] = content
        return bytes(memory)

    def text(name: bytes) -> bytes:
        return struct.pack("<H", len(name)) + name

    for is_new in (0, 1):
        tables = (0, 8, 0x80, 0x10780, 0x10700) if is_new else (0x1f8, 0x200, 0x11088, 0x278, 0x10708)
        scopes = bytes(byte + is_new for byte in (0, 0, 1, 1, 1, 1, 3))
        yield process(is_new, (0x110, words(0x10180, 0x11810)),
                      (0x140, words(0x10430, 0, 0, 0, 0, 0x10300, 0, 0x10190)),
                      (0x300, words(0x10400)), (0x400, words(0x10500, 8, 1, 4, 1, 2, 0)[:52] + b"\7\x11\xff\2\4"),
                      (0x500, words(0x10540, 3, 0, 0x10560, 0x10580, 0x105a0)), (0x540, words(0x105c0)),
                      (0x560, text(b"run")), (0x580, text(b"([ILa/B;)V")), (0x5a0, text(b"C.java")),
                      (0x5c0, text(b"a/C$$Lambda+0x1")), (0x600, b"nmethod"), (0x700, words(4 << 32 | 0x40) + scopes),
                      (0x780, words(0x10300)), (0xf00, bytes(range(8))), (0x1200, words(4 << 32 | 0x40)),
                      (0x1000, words(1, 0x10600, 0x300, 4, 0, 0x10300, 1, 0x100, 0, *tables)), (0x1280, words(0x10300)))

    types = [8, 9, *range(200, 209)]
    maps = {kind: 0x10811 + 16 * index for index, kind in enumerate(types)}
    heap = [(0x800, words(0x10801, 255 << 32, *(word for kind in types for word in (0x10801, kind << 32)))),
            (0x100, words(0x10301, 1, 0x10150, 0x11810)), (0x128, words(24 << 32, 0x10601, 0, 0x10301, 1)),
            (0x300, words(0, 0x10321)),
            (0x320, words(maps[203], 0x10601, 0x10401, 0x10361)), (0x360, words(maps[204], 0x104c1, 0x10481, 0)),
            (0x400, words(maps[205], 0, 0, 0, 0x10481, -1 << 32, 1, 2 << 32)),
            (0x480, words(maps[8], 3 << 32) + b"a\nb"),
            (0x4c0, words(maps[9], 6 << 32, 0x10481, 0x10481)),
            (0x600, words(maps[200], 8 << 32, 0x10641, 0x0505050505050505)),
            (0x640, words(maps[208], 8 << 32) + b"\2\x0c\2\x80\x80\x80\x80\x10"), (0x1000, words(maps[202], 0x10681)),
            (0x6c0, words(0, 4 << 32, 0x10701, 0, 0x10321, 0x10741)), (0x700, words(0, 1 << 32, 0x10323)),
            (0x740, words(maps[208], 16 << 32, 2, 0))]
    for data in (0x106c1, 0x10601):
        yield process(2, *heap, (0x680, words(maps[201], data, 0x10641, 0x11001, 0x100)))
    # Maglev's: a check at 0x80 whose exit is at 0xc0, and a call that returns to 0x80.
    yield process(2, *heap, (0x680, words(maps[201], 0x10901, 0x10649, 0x11001, 0x100)),
                  (0x900, words(0, 10 << 32, 0x10981, 0, 0x10321, 0x10741, 0xc0 << 32, 0, 0, 0, 0, 0xc0 << 32)),
                  (0x980, words(maps[208], 14 << 32) + b"\16\0\4\4\1\20\6\0\1\1\3\0\2\1"),
                  (0x1020, b"\x90" * 0x7e + b"\xff\xd0\x70\x3e\xeb\xfa"),
                  (0x1120, struct.pack("<4I", 0, 1, 0x91, 0) + b"\x80\1\xc0\0"))
    yield process(3, (8, words(0x10100, 24, 8, 16)), (0x100, words(0x10200, 0x10210, 4)), (0x200, b"CodeBlob"),
                  (0x210, b"_size"))


def python() -> Iterator[bytes]:
    """A process at 0x10000 that runs one function, in each of the three ways that frames are laid out."""
    def process(version_hash: int, *more: tuple[int, bytes], text_at: int, code: tuple[int, int, int, int]) -> bytes:
        memory = bytearray(0x1000)
        name, file, lines, first_line = code
        for offset, content in (
                (0, words(6, 0, 0x10000, 0, 0, 0, 0, 2, 0, 0x10080)),  # Program headers,
                (0x80, words(21, 0x10100, 6, 0x10180, 0x6ffffef5, 0x10140)),  # the dynamic section,
                (0x100, words(1, 0x10110, 0, 0, 0x10080)),  # the loader's list,
                (0x140, struct.pack("<7I", 1, 1, 0, 0, 1, 0x88b5a110, version_hash | 1)),  # and two symbols.
                (0x1a0, words(0x10200)), (0x220, words(0x10280, 0x10280)),
                (0x288, words(0x10300, 0x10300)), (0x2c8, words(0x10300)),
                (0x800 + name, words(0x10900)), (0x800 + file, words(0x10900)), (0x800 + lines, words(0x10980)),
                (0x800 + first_line, b"\7"), (0x900, words(1, 0x10a00, 4, 0, 0x64)), (0x900 + text_at, b"main"),
                (0x980, words(1, 0x10a08, 6, 0) + b"\xd8\1\2\xe9\x44\1"), (0xaa8, words(1 << 28, 1 << 27)), *more):
            memory[offset:offset + len(content)] = content
        return bytes(memory)

    yield process(0xceefe27b, (0x3b0, words(0x7000)), (0x318, words(0x10500)), (0x520, words(0x10800)),
                  text_at=48, code=(112, 104, 120, 40))
    yield process(0x0433d953, (0x398, words(0x7000)), (0x338, words(0x10400)), (0x408, words(0x10500, 0x10440)),
                  (0x520, words(0x10800, 0, 0, 0x108ba)), text_at=48, code=(128, 112, 136, 72))
    yield process(0x67236a20, (0x388, words(0x7000)), (0x338, words(0x10400)), (0x400, words(0x10500, 0x10440)),
                  (0x500, words(0x10800, 0x10700)), (0x538, words(0x108c2)), (0x746, b"\3"),
                  text_at=40, code=(128, 112, 136, 68))


def mpi_calls() -> Iterator[bytes]:
    send, wait = bytes([1, 12, 40, 0, 0, 3, 8, 0]), bytes([2, 8, 19, 0, 3, 8, 40, 2, 1])
    yield bytes([3, 19]) + send + wait + bytes([3, 1]) + bytes([5, 9, 2, 30, 1, 90, 12, 50])


if __name__ == "__main__":
    for make in (perf_ring, driver_ring, unwinder, eh_frame, perf_stat, jit_files, formula, event_name, chunk,
                 stored_code, line_table, perf_data, go_table, branch_records, managed, python, mpi_calls, moved_code,
                 processor_trace):
        folder = Path(sys.argv[1], make.__name__)
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(make()):
            (folder / str(index)).write_bytes(seed)
