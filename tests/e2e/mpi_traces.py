"""Builds MPI programs for each library, traces them, and reads what was stored without any report."""

import json
import os
import subprocess
from collections import Counter
from dataclasses import dataclass

import pytest

import conda
from sepia_cli import ROOT, WORKLOADS

SOURCES = ROOT / "tests/mpi_trace_workloads"
SLOW = pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="SEPIA_SLOW_TESTS is not set")
LOCAL_OPEN_MPI = ["--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
# Where PoCL is installed, hwloc would load it into each rank, with LLVM and its threads.
WITHOUT_OPENCL = ["env", "HWLOC_COMPONENTS=-opencl"]


@dataclass
class Library:
    name: str
    launcher: list
    c: list

    def build(self, directory, source, *flags):
        program = directory / "-".join([source, self.name, *flags])
        if not program.exists():
            compiler = {"F90": [f"mpifort.{self.name}"], "cpp": [f"mpicxx.{self.name}"]}.get(source[-3:], self.c)
            subprocess.run([*compiler, "-O1", "-g", "-pthread", *flags, "-o", program, SOURCES / source], check=True)
        return program

    def launch(self, sepia, ranks):
        return sepia.under(*self.launcher, "-n", str(ranks))

    def trace(self, sepia, ranks, *command, **more):
        result = self.launch(sepia, ranks).collect(*command, analysis="mpi-trace", **more)
        result.sepia = sepia  # Reports need no launcher.
        return Trace(result)


def library(name):
    if name in ("mpich", "openmpi"):
        launcher = [*WITHOUT_OPENCL, f"mpirun.{name}", *(LOCAL_OPEN_MPI if name == "openmpi" else [])]
        return Library(name, launcher, [f"mpicc.{name}"])
    if name == "openmpi5":
        programs = conda.installed("openmpi=5") / "bin"
        return Library(name, [programs / "mpirun", *LOCAL_OPEN_MPI[:-1], "self,sm"],
                       ["env", "OMPI_CC=gcc", programs / "mpicc"])
    programs = conda.installed("mpich=5") / "bin"
    compiler = programs / ("mpicc_abi" if name == "standard" else "mpicc")
    return Library(name, [programs / "mpiexec"], ["env", "MPICH_CC=gcc", compiler, f"-Wl,-rpath,{programs}/../lib"])


class Trace:
    def __init__(self, result):
        self.result = result
        dumped = subprocess.run([WORKLOADS.parent / "dump_mpi_trace", *sorted(result.path.glob("*.db"))], check=True,
                                stdout=subprocess.PIPE, text=True)
        self.rows = [json.loads(line) for line in dumped.stdout.splitlines()]

    def of(self, kind="call", **wanted):
        return [row for row in self.rows if row["kind"] == kind and wanted.items() <= row.items()]

    def messages(self, step, **wanted):
        return [{**message, "rank": call["rank"], "call": call["call"]}
                for call in self.of(**wanted) for message in call["messages"] if message["step"] == step]

    def counts(self, **wanted):
        """By function: how many calls, and their bytes, with those that their requests received."""
        calls, sizes = Counter(), Counter()
        for row in self.of(**wanted) + self.of("total", **wanted):
            calls[row["call"]] += row["count"]
            sizes[row["call"]] += row["bytes"]
        for message in self.messages("receive", **wanted):
            sizes[message["origin"]] += message["bytes"] if message["request"] else 0
        return {name.removeprefix("MPI_"): (calls[name], sizes[name]) for name in calls}

    def sent(self, **wanted):
        return Counter((one["rank"], one["peer"], one["tag"], one["bytes"]) for one in self.messages("send", **wanted))

    def assert_all_is_matched(self):
        def envelopes(step, source, destination):
            return Counter((one["communicator"], one[source], one[destination], one["tag"], one["bytes"])
                           for one in self.messages(step))

        def requests(*steps):
            return sorted((one["rank"], one["request"]) for step in steps for one in self.messages(step)
                          if one["request"])

        assert envelopes("send", "rank", "peer") == envelopes("receive", "peer", "rank") != Counter()
        assert requests("send", "post", "collective") == requests("send_done", "receive", "collective_done",
                                                                  "cancelled")

    def warnings(self):
        return [warning for warning in self.result.summary()["warnings"] if "MPI" in warning]
