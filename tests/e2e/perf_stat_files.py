"""Writes counts as `perf stat -x` does, and reads Sepia's reports of them."""

import itertools
import json

import pytest

from sepia_cli import ROOT

SHARED = ROOT.parent / "shared" / "data"
PERFMON = SHARED / "perfmon"
needs_shared = pytest.mark.skipif(not PERFMON.is_dir(), reason=f"the public test data is not in {SHARED}")

LEVEL_ONE = ("Retiring", "Bad_Speculation", "Frontend_Bound", "Backend_Bound")
NUMBERS = itertools.count()


def stat_text(counts, running=1000000000, percent="100.00"):
    pairs = counts.items() if isinstance(counts, dict) else counts
    return "".join(f"{count},,{name},{running},{percent},,\n" for name, count in pairs)


class Imported:
    def __init__(self, sepia, content, model=None, *options):
        self.sepia = sepia
        self.name = f"counts{next(NUMBERS)}"
        file = sepia.directory / f"{self.name}.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.messages = sepia.run("import", file, "-r", self.name, *options,
                                  *(["--cpu-model", model] if model else [])).stderr

    def text(self, kind, *options):
        return self.sepia.run("report", kind, "-r", self.name, *options).stdout

    def report(self, kind, *options):
        return json.loads(self.text(kind, "--format", "json", *options))

    def metrics(self, *options, core_type=None):
        report = self.report("uarch", *options)
        return {row["metric"]: row["value"] for row in report["rows"] + report["metrics"]
                if core_type in (None, row["core_type"])}

    def level_one(self, *options, core_type=None):
        metrics = self.metrics(*options, core_type=core_type)
        return tuple(metrics[name] for name in LEVEL_ONE)

    def counts(self, *options):
        return {row["event"]: row["count"] for row in self.report("hw-events", *options)["rows"]}
