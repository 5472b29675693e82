"""Debian's own programs, stripped and without frame pointers, at default settings."""

import json
import random
import subprocess

import pytest

from sepia_cli import ROOT, TIMEOUT

CPP = """
#include <map>
#include <regex>
#include <string>
int main() {
    std::map<std::string, std::regex> patterns{{"a", std::regex("a+b")}};
    return std::regex_match("aab", patterns["a"]);
}
"""
PYTHON = """
import json, re, time
while time.process_time() < 2:
    text = json.dumps([{"key": str(n), "values": list(range(n % 9))} for n in range(5000)])
    sorted(re.findall(r"\\d+", text), key=int), json.loads(text)
"""
SQL = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 800000)
SELECT i, hex(randomblob(8)) AS h FROM n;
CREATE INDEX by_h ON t(h); SELECT count(DISTINCT substr(h, 1, 5)) FROM t;
"""


def compiler(directory):
    (directory / "input.cpp").write_text(CPP)
    return ["/usr/bin/g++", "-O1", "-c", "input.cpp"]


def compressor(directory):
    generator = random.Random(1)
    words = [generator.randbytes(4).hex() for _ in range(3000)]
    (directory / "input").write_text(" ".join(generator.choices(words, k=500000)))
    return ["/usr/bin/xz", "-T2", "--block-size=1MiB", "--no-warn", "input"]


@pytest.mark.parametrize("command", [
    compiler,
    lambda _: ["/usr/bin/python3", "-c", PYTHON],
    lambda _: ["/usr/bin/sqlite3", ":memory:", SQL],
    compressor,
], ids=["g++", "python3", "sqlite3", "xz"])
def test_stacks_reach_the_root(ordinary_user, command):
    result = ordinary_user.collect(*command(ordinary_user.directory))
    summary = result.summary()
    assert summary["samples"] > 300
    assert summary["complete_stacks"] >= 0.98
    stacks = result.stacks()
    assert stacks.share(r"_start|_dl_start_user|_*clone3?|(?:libc|ld-linux)[^;]*\+0x\w+") >= 0.98, stacks
    assert not stacks.through("[unknown]")


def test_the_unwinder_finds_the_frames_that_libdwfl_does(sepia):
    output = subprocess.run([ROOT / "build/tests/unwind_bench", *compiler(sepia.directory)],
                            cwd=sepia.directory, capture_output=True, check=True, timeout=TIMEOUT).stdout
    found = json.loads(output)
    assert found["different"] == 0
    assert found["same"] > 0.97 * found["samples"] > 300
