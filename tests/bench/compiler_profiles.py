"""Branch records and the profiles for compilers. SEPIA_SOURCES names a directory with checkouts of github.com/lua/lua
and github.com/google/autofdo."""

import json
import os
import re
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import SEPIA, Row, Unavailable, run, versus

BOLT = Path("/usr/lib/llvm-16/bin")
BOLT_OPTIONS = ["-reorder-blocks=ext-tsp", "-reorder-functions=hfsort", "-split-functions", "-split-all-cold"]
MILLION = 1_000_000
SAMPLE = 9
LUA_WORK = """
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local sum = 0
for round = 1, tonumber(arg[1]) do
  local words, counts = {}, {}
  for i = 1, 3000 do words[i] = string.format("w%x", i * 2654435761 % 4093) end
  table.sort(words, function(a, b) return a < b end)
  for word in table.concat(words, " "):gsub("a", "b"):gmatch("%w+") do counts[word] = (counts[word] or 0) + 1 end
  for word, count in pairs(counts) do sum = sum + #word * count end
  for i = 1, 200 do sum = sum + load("local a = {x = " .. i .. "} if a.x > 9 then return a.x end return 1")() end
  local next_number = coroutine.wrap(function() for i = 1, 3000 do coroutine.yield(i) end end)
  for i = 1, 3000 do sum = sum + next_number() end
  sum = sum + size(tree(12))
end
print(sum)
"""


def source(name: str) -> Path:
    path = Path(os.environ.get("SEPIA_SOURCES", "")) / name
    if not path.is_absolute() or not path.exists():
        raise Unavailable(f"Set SEPIA_SOURCES to the absolute path of a directory that has {name}.")
    return path


def repeat_samples(recorded: bytes, wanted: int, path: str) -> None:
    """The file's own records, and then its samples again and again, each time later. They begin with ip, tid, time."""
    start, size = struct.unpack_from("<QQ", recorded, 40)
    others, samples, at = [], [], start
    while at < start + size:
        kind, length = struct.unpack_from("<I2xH", recorded, at)
        if kind != 4:  # The process must not exit.
            (samples if kind == SAMPLE else others).append(recorded[at:at + length])
        at += length
    times = [struct.unpack_from("<Q", sample, 24)[0] for sample in samples]
    lap = max(times) - min(times) + 1000
    with open(path, "wb") as file:
        file.write(recorded[:start] + b"".join(others))
        for number in range(wanted):
            laps, index = divmod(number, len(samples))
            file.write(samples[index][:24] + struct.pack("<Q", times[index] + laps * lap) + samples[index][32:])
            if index == len(samples) - 1:
                file.write(struct.pack("<IHH", 68, 0, 8))  # The end of a round, as perf marks it.
        end = file.tell()
        file.seek(48)
        file.write(struct.pack("<Q", end - start))
        file.seek(72)
        file.write(bytes(32))  # No sections follow.


def branches(rounds: int, _seconds: float) -> list[Row]:
    """Importing and reporting a million samples with 16 branch records each."""
    data = source("autofdo/testdata")
    repeat_samples((data / "test.lbr").read_bytes(), MILLION, "million.data")
    Path("root/export/hda3/tmp").mkdir(parents=True)
    shutil.copy(data / "test.binary", "root/export/hda3/tmp")
    ours, theirs = [], []
    for _ in range(rounds):
        shutil.rmtree("result", ignore_errors=True)
        imported = run(SEPIA, "import", "million.data", "-q", "-r", "result", "--search-dir", "root")
        reported = run(SEPIA, "report", "branches", "-r", "result", "--search-dir", "root")
        peer = run("perf", "report", "-b", "--stdio", "-i", "million.data", "--symfs", "root")
        if "1,000,000 samples" not in reported.output or "longest_match" not in peer.output:
            raise Unavailable("one of the two did not report the million samples by name")
        ours.append((imported.wall + reported.wall, imported.cpu + reported.cpu))
        theirs.append((peer.wall, peer.cpu))
    return [versus(f"A million samples with branch records, {name}", [cost[index] for cost in ours],
                   [cost[index] for cost in theirs], " s", 3) for index, name in enumerate(("elapsed", "CPU"))]


def build_lua(name: str, *flags: str) -> str:
    """Returns clang's warnings. DWARF 4 is the latest that Debian's autofdo reads."""
    units = [unit for unit in sorted(source("lua").glob("l*.c")) if unit.name != "ltests.c"]
    Path(f"{name}.objects").mkdir()

    def compile_unit(unit: Path) -> str:
        return subprocess.run(["clang", "-O2", "-gdwarf-4", "-fdebug-info-for-profiling", "-fno-pie", "-DLUA_USE_POSIX",
                               *flags, "-c", unit, "-o", f"{name}.objects/{unit.stem}.o"],
                              check=True, stderr=subprocess.PIPE, text=True).stderr

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        warnings = "".join(pool.map(compile_unit, units))
    objects = sorted(Path(f"{name}.objects").iterdir())
    run("clang", "-no-pie", "-Wl,--build-id,--emit-relocs", *objects, "-lm", "-o", name)
    return warnings


def profile_lua() -> None:
    Path("work.lua").write_text(LUA_WORK)
    build_lua("lua")
    work = ["./lua", "work.lua", 400]
    run(SEPIA, "collect", "hotspots", "-q", "-r", "profile", "-F", 10000, "--stacks", "none", "--", *work)
    run("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", 10000, "-o", "perf.data", "--", *work)


def compare(tool: str, rounds: int) -> list[Row]:
    """The three programs take turns, under one name so that their functions match."""
    sides, outputs = ("lua", "ours", "theirs"), set()
    for side in sides:
        Path(f"{side}.run").mkdir()
        shutil.copy(side, f"{side}.run/lua")
    for turn in range(3 * rounds):
        for side in sides:
            outputs.add(run(SEPIA, "collect", "hotspots", "-q", "-r", f"{side}-{turn}", "-F", 5000, "--stacks", "none",
                            "--", f"{side}.run/lua", "work.lua", 100).output)
    if len(outputs) != 1:
        raise Unavailable("the rebuilt programs print something else")

    def change(base: str, new: str) -> tuple[float, float, float]:
        command = [SEPIA, "diff", "--format", "json", "--base", *Path().glob(f"{base}-*"),
                   "--new", *Path().glob(f"{new}-*")]
        found = json.loads(subprocess.run(command, capture_output=True).stdout)
        return found["change_percent"], found["change_low_percent"], found["change_high_percent"]

    def words(figures: tuple[float, float, float]) -> str:
        return "{:+.1f}% ({:+.1f} to {:+.1f})".format(*figures)

    between = change("theirs", "ours")
    return [Row(f"Lua's CPU time after {tool}", words(change("lua", "ours")), words(change("lua", "theirs"))),
            Row("  with Sepia's profile, against perf's", words(between), target="no more", met=between[1] <= 0)]


def matched_row(tool: str, percent: float) -> Row:
    return Row(f"Samples of Lua that {tool} matched", f"{percent:.1f}%", target="95%", met=percent >= 95)


def bolt(rounds: int, _seconds: float) -> list[Row]:
    """Lua after BOLT, from plain samples: Sepia's export beside perf2bolt's."""
    profile_lua()
    run(SEPIA, "export", "bolt", "-r", "profile", "--module", "lua", "-o", "ours.fdata")
    run(BOLT / "perf2bolt", "-nl", "-p", "perf.data", "-o", "theirs.fdata", "lua")
    run(BOLT / "llvm-bolt", "lua", "-data", "theirs.fdata", *BOLT_OPTIONS, "-o", "theirs")
    run(BOLT / "llvm-bolt", "lua", "-data", "ours.fdata", *BOLT_OPTIONS, "-o", "ours")
    # BOLT lists the functions to which it gave a profile.
    run(BOLT / "llvm-bolt", "lua", "-data", "ours.fdata", "-w", "taken.yaml", "-o", "unused")
    taken = {name.split("/")[0] for name in re.findall(r"- name: +'?([^'\s]+)", Path("taken.yaml").read_text())}
    rows = json.loads(run(SEPIA, "report", "hotspots", "-r", "profile", "--format", "json", "--inline", "off",
                          "--filter", "module=lua").output)["rows"]
    matched = sum(row["samples"] for row in rows if row["function"] in taken) / sum(row["samples"] for row in rows)
    return [matched_row("BOLT", 100 * matched), *compare("BOLT", rounds)]


def autofdos_profile() -> str:
    """Debian's create_llvm_prof garbles names, so this takes create_gcov's counts, with clang's discriminators."""
    run("create_gcov", "--binary", "lua", "--profile", "perf.data", "--use_lbr=false", "--gcov", "theirs.gcov")
    text = run("llvm-profdata", "merge", "--sample", "--text", "theirs.gcov", "-o", "-").output

    def unpacked(found: re.Match[str]) -> str:
        bits = int(found[2])
        base = 0 if bits & 1 else bits >> 1 & 0x1f | (bits >> 2 & 0xfe0 if bits & 0x40 else 0)
        return f"{found[1]}.{base}:"

    return re.sub(r"(?m)^( +\d+)\.(\d+):", unpacked, text)


def autofdo(rounds: int, _seconds: float) -> list[Row]:
    """Lua rebuilt by clang, from plain samples: Sepia's export beside Debian's autofdo."""
    profile_lua()
    run(SEPIA, "export", "autofdo", "-r", "profile", "--module", "lua", "-o", "ours.prof")
    Path("theirs.prof").write_text(autofdos_profile())
    build_lua("theirs", "-fprofile-sample-use=theirs.prof")
    warnings = build_lua("ours", "-fprofile-sample-use=ours.prof",
                         "-mllvm", "-sample-profile-check-sample-coverage=101")
    figures = re.findall(r"(\d+) of (\d+) available profile samples", warnings)
    applied, available = (sum(map(int, column)) for column in zip(*figures))
    return [matched_row("clang", 100 * applied / available), *compare("clang", rounds)]


BENCHMARKS = branches, bolt, autofdo
