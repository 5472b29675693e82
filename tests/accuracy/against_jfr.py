"""Compares self time by Java method with JFR's, in one run of each of the JDK's own tools. Argument: sepia."""

import re
import subprocess
import sys
import tempfile
from collections import Counter

RECORD = ("-J-XX:StartFlightRecording:filename=run.jfr,settings=none,+jdk.ExecutionSample#enabled=true,"
          "+jdk.ExecutionSample#period=1ms")


def output(*command: str, directory: str) -> str:
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout


def programs() -> dict[str, list[str]]:
    classes = re.findall(r"^   (java\.[\w.$]+) +->", output("jdeps", "-v", "-m", "java.base", directory="/"), re.M)
    return {"jlink": ["--add-modules", "java.se,jdk.compiler,jdk.localedata", "--strip-java-debug-attributes",
                      "--output", "image"],
            "javap": ["-c", "-p", *sorted(set(classes)) * 3]}


def percentages(counts: Counter[str]) -> Counter[str]:
    return Counter({name: 100 * count / counts.total() for name, count in counts.items()})


def compare(sepia: str, tool: str, arguments: list[str], directory: str) -> None:
    output(sepia, "collect", "hotspots", "-q", "-r", "result", "--", tool, RECORD, *arguments, directory=directory)
    ours: Counter[str] = Counter()
    folded = output(sepia, "export", "folded", "-r", "result", "--weight", "samples", directory=directory)
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        leaf = stack.split(";")[-1]
        # JFR samples only the threads that are in Java code.
        if re.fullmatch(r"(java|jdk|sun|com)\.\S+", leaf):
            ours[leaf] += int(count)
    printed = output("jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", "1", "run.jfr",
                     directory=directory)
    theirs = Counter(re.findall(r"stackTrace = \[\s+([^(\s]+)\(", printed))
    print(f"{tool}: {ours.total()} samples of Sepia's, and {theirs.total()} of JFR's")
    ours, theirs = percentages(ours), percentages(theirs)
    for name in dict(ours.most_common(10) + theirs.most_common(10)):
        print(f"{ours[name]:5.1f} {theirs[name]:5.1f} {ours[name] - theirs[name]:+5.1f}  {name}")


if __name__ == "__main__":
    for name, words in programs().items():
        with tempfile.TemporaryDirectory() as scratch:
            compare(sys.argv[1], name, words, scratch)
