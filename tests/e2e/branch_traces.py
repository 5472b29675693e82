"""Makes the recording that `perf record -b` would, on a machine without branch records: Valgrind traces every
instruction of a real program, and each that jumps, or does not lead to the next, is a taken branch."""

import re
import subprocess
from collections import Counter

import perf_data_files as perf

MISPREDICTED, PREDICTED = 1, 2
DEPTH = 16


def taken_branches(*command):
    """As perf has them. A branch is mispredicted where it goes another way than last time, and an instruction takes one
    cycle."""
    trace = subprocess.run(["valgrind", "--tool=lackey", "--basic-counts=no", "--trace-mem=yes", "--vex-guest-chase=no",
                            *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr
    code = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", command[0]])
    jumps = {int(address, 16) for address in re.findall(rb"(\w+):\s+(?:notrack )?jmp", code)}
    branches, last_way, source, following, cycles = [], {}, None, None, 0
    for found in re.finditer(rb"^I  (\w+),(\d+)$", trace, re.MULTILINE):
        address = int(found[1], 16)
        if address == source:  # An instruction with REP.
            continue
        if source is not None and (address != following or source in jumps):
            outcome = PREDICTED if last_way.get(source, address) == address else MISPREDICTED
            branches.append((source, address, outcome | cycles << 4))
            cycles = 0
        last_way[source] = address
        source, following, cycles = address, address + int(found[2]), cycles + 1
    return branches


def samples_of(branches, period=DEPTH - 1):
    """The latest first. At the default period each block is in exactly one sample."""
    return [branches[end - DEPTH:end][::-1] for end in range(DEPTH, len(branches) + 1, period)]


def counts_of(samples, flags=MISPREDICTED | PREDICTED):
    return Counter((source, target) for sample in samples for source, target, bits in sample if bits & flags)


def build_id_of(program):
    return re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", program], text=True))[1]


def recording_of(program, samples, kinds=perf.ANY_BRANCH, pid_of=lambda index: perf.PID):
    """`program` must be linked at a fixed address."""
    event = perf.Event("branches:u", perf.HARDWARE, 4, perf.USUAL | perf.BRANCH_STACK, branches=kinds)
    recording = perf.Recording(event)
    path = perf.padded(str(program))
    identity = perf.halves(-1) + bytes.fromhex(build_id_of(program)).ljust(24, b"\0")
    recording.features[perf.BUILD_IDS] = perf.record(0, identity + path, perf.USER)
    segments = subprocess.check_output(["readelf", "-lW", program], text=True)
    code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", segments)
    offset, start, size = (int(word, 16) for word in code.groups())
    for pid in sorted({pid_of(index) for index in range(len(samples))}):
        recording.name(program.name, pid, by_exec=True)
        recording.note(perf.MMAP2, perf.halves(pid, pid) + perf.words(start, size + 0xfff & ~0xfff, offset, 0, 0, 0)
                       + perf.halves(5, 2) + path)
    for index, sample in enumerate(samples):
        recording.sample(sample[0][1], pid=pid_of(index), branches=sample)
    return recording
