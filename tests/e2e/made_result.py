"""Makes a result from a description, so that a test knows every answer. Times are in microseconds."""

import json
import subprocess

from sepia_cli import ROOT, Result

MS, SECOND = 1000, 1_000_000
# As in common/result/rows.h and ids.h.
SPAN_KINDS = ("pause", "mark", "task", "frame", "region", "running", "runnable", "blocked")
EVERY_THREAD = 2**32 - 1
CPU = {"name": "cpu-clock", "time": True, "period": 1_000_000}
RUNNABLE, BLOCKED = {"name": "runnable", "state": 1}, {"name": "blocked", "state": 2}
ALLOCATED, PEAK, LIVE, FREED = ({"name": f"heap-{role}", "heap": 1 + number, "period": 1}
                                for number, role in enumerate(("allocated", "peak", "live", "freed")))
LONGEST_SLICE = 100 * MS


class Made:
    """One part."""

    def __init__(self, elapsed, events=(CPU,), rank=None):
        self.events = list(events)
        self.rank = rank
        self.rows = {"elapsed": elapsed, "rank": rank, "events": self.events, "processes": [], "threads": [],
                     "samples": [], "spans": [], "energy": []}

    def thread(self, tid, name, pid=10, process="app"):
        if [pid, process] not in self.rows["processes"]:
            self.rows["processes"].append([pid, process])
        self.rows["threads"].append([self.rows["processes"].index([pid, process]), tid, name])
        return len(self.rows["threads"]) - 1

    def samples(self, thread, stack, at, weight, event, count=1, labels=()):
        """A millisecond apart. `stack` is a list, or its names with spaces between; the outermost first."""
        self.rows["samples"].append({
            "thread": thread, "stack": stack.split() if isinstance(stack, str) else stack, "at": at, "weight": weight,
            "event": self.events.index(event), "count": count, "labels": list(labels)})

    def run(self, thread, stack, start, length):
        """A sample at the end of each millisecond."""
        self.samples(thread, stack, start + MS, 1_000_000, CPU, length // MS)
        if BLOCKED in self.events:
            self.span("running", thread, start, length)

    def block(self, thread, stack, start, length, **labels):
        for at in range(start, start + length, LONGEST_SLICE):
            self.samples(thread, stack, at, 1000 * min(LONGEST_SLICE, start + length - at), BLOCKED, 1, labels.items())
        self.span("blocked", thread, start, length)

    def span(self, kind, thread, start, length, name=None, key=None):
        labels = [[key or kind, name]] if name else []
        self.rows["spans"].append([SPAN_KINDS.index(kind), labels, thread, start, length])

    def power(self, start, length, watts):
        self.rows["energy"].append([start, length, watts * length])


def write_result(sepia, name, *parts):
    (sepia.directory / name).mkdir()
    for part in parts:
        part.rows["samples"].sort(key=lambda run: run["at"])
        file = "result.db" if part.rank is None else f"result-rank{part.rank:05}.db"
        subprocess.run([ROOT / "build/tests/make_result", sepia.directory / name / file], input=json.dumps(part.rows),
                       text=True, check=True)
    return Result(sepia, name)
