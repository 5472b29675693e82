"""`collect gpu-offload` on PoCL: clpeak against PoCL's own log and its own events, and what a command costs."""

import re
import shutil
import sys
from pathlib import Path

from collecting import clear_results
from measure import BUILT_TESTS, ROOT, SEPIA, Row, Unavailable, at_most, json_of, run, size_of, spread, summary

sys.path.append(str(ROOT / "tests/e2e"))
import pocl_log  # noqa: E402

COLLECT = [SEPIA, "collect", "gpu-offload", "-q", "-r", "result", "--"]
COMMANDS = 100_000


def rows_by_name() -> dict[str, dict]:
    return {row["name"]: row for row in json_of(SEPIA, "report", "gpu", "-r", "result", "--format", "json")["rows"]}


def against_clpeak() -> list[Row]:
    clear_results()
    log = Path("pocl.log")
    variables = [f"{name}={value}" for name, value in pocl_log.variables(log).items()]
    printed = run("env", *variables, "POCL_MEMORY_LIMIT=1", *COLLECT, "clpeak", "--use-event-timer",
                  "--global-bandwidth", "--transfer-bandwidth", "--kernel-latency").output
    rows, logged = rows_by_name(), pocl_log.read(log)
    exact = [name for name, due in logged.items()
             if name in rows and rows[name]["calls"] == due.calls and due.bytes in (0, rows[name]["bytes"])]
    errors = [100 * abs(rows[name]["device_seconds"] / logged[name].seconds - 1) for name in exact]
    # It prints the rate of blocking reads and of others, which are as many and as large, after one to warm up.
    rates = [float(rate) for rate in re.findall(r"enqueueReadBuffer[^:]*: ([\d.]+)", printed)]
    read = rows["clEnqueueReadBuffer"]
    gap = read["bytes"] / read["device_seconds"] / 1e9 * sum(1 / rate for rate in rates) / len(rates) - 1
    return [Row("clpeak: kernels and transfers with the counts and bytes of PoCL's log", f"{len(exact)} of {len(rows)}",
                others=f"{sum(row['calls'] for row in rows.values()):,} commands", target="all",
                met=len(exact) == len(rows) == len(logged)),
            at_most("The largest gap between their times", [max(errors)], "%", 5),
            at_most("The gap to the rate of reading that clpeak works out from its events", [100 * abs(gap)], "%", 5)]


def cost_of_a_command(rounds: int) -> list[Row]:
    program = [BUILT_TESTS / "workloads/offload", "rate", COMMANDS]
    alone, traced, added = [], [], []
    for _ in range(rounds):
        clear_results()
        bare = run(*program)
        alone.append(1e6 * float(bare.output.split()[1]))
        traced.append(1e6 * float(run(*COLLECT, *program).output.split()[1]))
        added.append(1e6 * (summary("result")["cpu_seconds"] - bare.cpu) / COMMANDS)
    stored = rows_by_name()["clEnqueueFillBuffer"]["timed_calls"]
    return [Row("A fill of 64 bytes, traced", spread(traced, " µs"), others=f"alone: {spread(alone, ' µs')}"),
            Row("The CPU time that this adds in the target", spread(added, " µs")),
            Row("Its stored size, with the CPU's samples", f"{size_of('result') / COMMANDS:.1f} bytes"),
            Row("Those stored with their times", f"{stored:,}", target=f"{COMMANDS:,}", met=stored == COMMANDS)]


def gpu(rounds: int, seconds: float) -> list[Row]:
    """OpenCL on PoCL: clpeak's counts and times, and the cost of tracing a command."""
    if not shutil.which("clpeak") or not (BUILT_TESTS / "workloads/offload").exists():
        raise Unavailable("install clpeak, pocl-opencl-icd and ocl-icd-opencl-dev, and build again")
    return against_clpeak() + cost_of_a_command(rounds)
