"""Larger machines, by replay, and ten times larger targets."""

import shutil
import statistics
from pathlib import Path

from collecting import SEPIA_COLLECT, SEPIA_REPORT, WORK, clear_results
from measure import BUILT_TESTS, MIB, Row, json_of, number, run, spread, summary

WORKLOADS = BUILT_TESTS / "workloads"


def replay(rounds: int, _seconds: float) -> list[Row]:
    """A recording of g++, replayed through the whole collector as a larger machine's."""
    runs = [json_of(BUILT_TESTS / "replay_bench", *WORK["g++"](Path.cwd())) for _ in range(rounds)]
    rates = [found["one_thread"]["stored"] / found["one_thread"]["cpu_seconds"] for found in runs]
    rows = [Row(f"Replay: samples copied, unwound and stored a CPU second, {runs[0]['one_thread']['mean_frames']:.0f} "
                "frames deep", spread(rates), target="100,000", met=statistics.median(rates) >= 100_000),
            Row(f"Replay: unwinding on {runs[0]['threads']} threads against one",
                spread([found["unwound_by_all"] / found["unwound_by_one"] for found in runs], "x"))]
    for size in ("large", "too_large"):
        replays = [found[size] for found in runs]

        def percent(key: str) -> str:
            return spread([100 * found[key] / found["offered"] for found in replays], "%")

        pace = spread([found["offered"] / found["seconds"] / found["cpus"] for found in replays], " Hz")
        rows.append(Row(f"Replay as {replays[0]['cpus']:,} CPUs at 1 kHz: samples lost", percent("lost"),
                        others=f"stacks cut {percent('shortened')}; pace {pace}"))
    return rows


def libraries(count: int) -> list[str]:
    """Copies that differ in their build ids, and so are different modules."""
    original = WORKLOADS / "plugin-first.so"
    build_id = bytes.fromhex(run("readelf", "-n", original).output.split("Build ID:")[1].split()[0])
    shutil.rmtree("lib", ignore_errors=True)
    Path("lib").mkdir()
    for index in range(count):
        Path(f"lib/{index}.so").write_bytes(original.read_bytes().replace(build_id, index.to_bytes(len(build_id))))
    return ["--", "sh", "-c", 'exec "$0" modules lib/*', str(WORKLOADS / "many")]


def tenfold(rounds: int, _seconds: float) -> list[Row]:
    """The CPU time and peak memory of collecting and reporting, as the target grows ten times."""
    kinds = {"samples": (5_000, lambda count: ["-F", 10_000, "--", WORKLOADS / "shares-bfd-pie", count / 10_000]),
             "threads": (200, lambda count: ["--", WORKLOADS / "many", "threads", count]),
             "processes": (200, lambda count: ["--", WORKLOADS / "many", "processes", count]),
             "modules": (100, libraries)}
    rows = []
    for name, (few, arguments) in kinds.items():
        times, peaks = {few: [], 10 * few: []}, {few: [], 10 * few: []}
        for count in [few, 10 * few] * rounds:
            clear_results()
            collecting, reporting = run(*SEPIA_COLLECT, *arguments(count)), run(*SEPIA_REPORT)
            times[count].append(summary("result")["collector_cpu_seconds"] + reporting.cpu)
            peaks[count].append(max(collecting.peak_bytes, reporting.peak_bytes) / MIB)
        for what, unit, values in (("CPU time", "s", times), ("memory", "MiB", peaks)):
            small, large = (statistics.median(values[count]) for count in values)
            rows.append(Row(f"From {few:,} {name} to {10 * few:,}: {what}", f"{number(large / small)}x",
                            others=f"{number(small)} to {number(large)} {unit}", target="10x", met=large <= 10 * small))
    return rows
