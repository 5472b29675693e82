"""Programs for `collect roofline`, with what their counts should be: by arithmetic, or by callgrind."""

import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import real_programs

SOURCES = Path(__file__).resolve().parents[1] / "counting_workloads"
CPU_FLAGS = set(re.search(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[0].split())

# The flag that the CPU needs, the width, and the compilers' options.
INSTRUCTION_SETS = {
    "scalar": ("sse2", 0, ["-fno-tree-vectorize", "-fno-tree-slp-vectorize"]),
    "sse": ("sse2", 128, ["-ftree-vectorize"]),
    "avx2": ("avx2", 256, ["-ftree-vectorize", "-mavx2", "-mfma"]),
    "avx512": ("avx512f", 512, ["-ftree-vectorize", "-mavx512f", "-mfma", "-mprefer-vector-width=512"]),
}
LENGTH, SIDE = 8192, 256
# In one round: calls, entries of the innermost loop, its elements; and for each its bits, operations and bytes.
KERNELS = {
    "triad": (2000, 2000, 2000 * LENGTH, 64, 2, 24),
    "dot": (2000, 2000, 2000 * LENGTH, 32, 2, 8),
    "stencil": (2000, 2000, 2000 * LENGTH, 64, 4, 40),
    "product": (1, SIDE ** 2, SIDE ** 3, 64, 2, 24),
}


def build_kernels(directory, compiler, instruction_set):
    program = directory / f"kernels-{compiler}-{instruction_set}"
    subprocess.run([compiler, "-O2", "-g", "-ffast-math", "-fno-unroll-loops", *INSTRUCTION_SETS[instruction_set][2],
                    SOURCES / "kernels.c", "-o", program], check=True)
    return program


def kernel_figures(report, instruction_set, rounds):
    """Pairs of what was counted and what the arithmetic gives, by kernel and figure."""
    bits = INSTRUCTION_SETS[instruction_set][1]
    figures = {}
    for name, (calls, entries, elements, element_bits, flops, moved) in KERNELS.items():
        row = next(row for row in report["rows"] if row["function"] == name)
        loop = max((loop for loop in report["loops"] if loop["function"] == name), key=lambda loop: loop["iterations"])
        for key, counted, expected in (
                ("calls", row["calls"], calls), ("flops", row["flops"], elements * flops),
                ("bytes", row["bytes"], elements * moved), ("entries", loop["entries"], entries),
                ("trips", loop["iterations"], elements // max(bits // element_bits, 1))):
            figures[name, key] = (counted, expected * rounds)
        figures[name, "width"] = (max(loop["vector_bits"], 64), max(bits, 64))
    return figures


PYTHON = """
import json, re
def walk(n): return n if n < 2 else walk(n - 1) + walk(n - 2)
for _ in range({0}):
    text = json.dumps([{{"key": str(n), "values": list(range(n % 9))}} for n in range(5000)])
    found = sorted(re.findall(r"\\d+", text), key=int), json.loads(text), walk(23)
print(len(text), found[0][-1], found[2])
"""
SQL = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {0})
SELECT i, hex(i * 2654435761 % 4294967296) AS h FROM n;
CREATE INDEX by_h ON t(h); SELECT count(DISTINCT substr(h, 1, 9)), sum(i) FROM t;
"""


def compiler(directory, size):
    small = "#include <map>\nstd::map<int, int> numbers{{1, 2}};"
    (directory / "input.cpp").write_text(real_programs.CPP if size > 1 else small)
    return ["/usr/bin/g++", "-O1", "-S", "-o", "-", "input.cpp"]


def compressor(directory, size):
    generator = random.Random(1)
    words = [generator.randbytes(4).hex() for _ in range(3000)]
    (directory / "input").write_text(" ".join(generator.choices(words, k=40000 * size)))
    return ["/usr/bin/xz", "-T1", "--stdout", "input"]


def openblas(directory, size):
    subprocess.run(["gcc", "-O2", SOURCES / "blas_product.c", "-o", "blas_product", "-lopenblas"], cwd=directory,
                   check=True)
    return ["./blas_product", str(3 * size)]


# Each writes its input to a directory, and gives a command that takes about `size` tenths of a second.
REAL = {
    "g++": compiler,
    "python3": lambda _, size: ["/usr/bin/python3", "-c", PYTHON.format(4 * size)],
    "sqlite3": lambda _, size: ["/usr/bin/sqlite3", ":memory:", SQL.format(100000 * size)],
    "xz": compressor,
    "OpenBLAS": openblas,
}
AS_COMPILED = ["--inline", "off", "--frames", "native"]
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--separate-recs=1", "--compress-strings=no", "--compress-pos=no",
             "--dump-instr=yes", "--trace-children=yes", "--callgrind-out-file=callgrind.%p"]


def calls_by_callgrind(directory, module):
    """By name, and by address how often each instruction ran."""
    counts = Counter()
    for output in directory.glob("callgrind.*"):
        latest, call = {"ob": ""}, None
        lines = iter(output.read_text(errors="replace").splitlines())
        for line in lines:
            key, _, latest[key] = line.partition("=")
            if key == "calls":
                call = next(lines).split()[0]  # What it cost. Another line at this address is a stub's.
                if module in latest.pop("cob", latest["ob"]):
                    counts[latest["cfn"].split("@")[0]] += int(latest[key].split()[0])
            elif key == "fn":
                call = None
            elif line.startswith("0x") and module in latest["ob"] and line.split()[0] != call:
                counts[line.split()[0]] += int(line.split()[2])
    return counts


def compared_calls(hotspots, directory, module):
    """Pairs of Sepia's count and callgrind's, for the module's functions that have samples of their own.

    Callgrind sees no tail call to a function without a name, so its first instruction stands in for that."""
    theirs = calls_by_callgrind(directory, module)
    return {row["function"]: (row["calls"], theirs[row["function"].split("+")[-1]]) for row in hotspots["rows"]
            if module in row["module"] and row["samples"] > 0 and row["calls"] is not None}


def counted_share(hotspots):
    """Of the time in user code."""
    rows = [row for row in hotspots["rows"] if row["module"] != "vmlinux"]
    counted = sum(row["self_seconds"] for row in rows if row["calls"] is not None)
    return counted / sum(row["self_seconds"] for row in rows)
