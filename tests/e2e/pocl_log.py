"""PoCL's own log of the commands that it ran, as a witness that owes nothing to the loader or to Sepia."""

import re
from collections import defaultdict
from dataclasses import dataclass

NAMES = {"read_buffer": "clEnqueueReadBuffer", "write_buffer": "clEnqueueWriteBuffer",
         "copy_buffer": "clEnqueueCopyBuffer", "fill_buffer": "clEnqueueFillBuffer",
         "map_buffer": "clEnqueueMapBuffer", "unmap_mem_object": "clEnqueueUnmapMemObject"}


@dataclass
class Logged:
    calls: int = 0
    bytes: int = 0  # The log has none for an unmapping.
    seconds: float = 0


def variables(path):
    return {"POCL_TRACING": "text", "POCL_TRACING_OPT": str(path)}


def read(path):
    """By the name that `report gpu` gives. Commands that PoCL adds of its own accord are left out."""
    sums = defaultdict(Logged)
    for line in path.read_text().splitlines():
        if line.startswith("DEP"):
            continue
        time, _, _, _, command, status, *_ = line.split(" | ")
        name = re.search(r"name=(\w+)", line)[1] if command == "ndrange_kernel" else NAMES.get(command)
        if name and status == "running":
            started = int(time)
        if name and status == "complete":
            size = re.search(r"size=(\d+)", line)
            sums[name].calls += 1
            sums[name].bytes += int(size[1]) if size else 0
            sums[name].seconds += (int(time) - started) / 1e9
    return dict(sums)
