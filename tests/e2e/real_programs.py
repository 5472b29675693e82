"""Work for Debian's own programs. Each entry of PROGRAMS writes its input to a directory, and gives its command."""

import random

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
    return ["/usr/bin/xz", "-T2", "--block-size=1MiB", "--no-warn", "--keep", "--force", "input"]


PROGRAMS = {
    "g++": compiler,
    "python3": lambda _: ["/usr/bin/python3", "-c", PYTHON],
    "sqlite3": lambda _: ["/usr/bin/sqlite3", ":memory:", SQL],
    "xz": compressor,
}
