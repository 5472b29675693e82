"""The roofs against likwid-bench, and advice on planted flaws."""

import re
import shutil
import statistics
import sys
from pathlib import Path

from measure import BUILT_TESTS, ROOT, SEPIA, Row, Unavailable, json_of, number, run

sys.path.append(str(ROOT / "tests/e2e"))
from planted_flaws import COUNTED, SAMPLED, SOURCE, findings  # noqa: E402

PEER_SECONDS = 0.2
PEAK_BYTES = 16_000
# Operations for each byte that likwid's kernels pass over.
INTENSITY = {"scalar single": 7, "scalar double": 3.5, "vector single": 7.5, "vector double": 3.75}


def advised(build: str, name: str, rounds: int) -> list[dict]:
    shutil.rmtree("result", ignore_errors=True)
    run(SEPIA, "collect", "roofline" if rounds else "hotspots", "-q", "-r", "result", "--",
        BUILT_TESTS / f"workloads/flaws-{build}", name, rounds or 0.3)
    return findings(json_of(SEPIA, "report", "advice", "-r", "result", "--format", "json"))


def scalar_kernel(is_single: bool) -> str:
    """likwid has no scalar kernel with FMA, but runs one that is described to it: here 14 for each element."""
    kind, letter, size = ("SINGLE", "s", 4) if is_single else ("DOUBLE", "d", 8)
    path = Path(f".likwid/bench/x86-64/scalar_fma_{letter}.ptt")
    path.parent.mkdir(parents=True, exist_ok=True)
    body = [f"vfmadd231s{letter} xmm{chain}, xmm14, xmm15" for chain in range(14)]
    head = ["STREAMS 1", f"TYPE {kind}", "FLOPS 28", f"BYTES {size}", "vzeroall", "LOOP 1"]
    path.write_text("\n".join([*head, *body, ""]))
    return path.stem


def peer_rate(roof: dict) -> float:
    """Of the same kind, threads and working set, in the roof's unit."""
    name, threads = roof["name"].split(",")[0], roof["threads"]
    width = {0: "", 128: "_sse", 256: "_avx", 512: "_avx512"}[roof["vector_bits"]]
    if name in INTENSITY:
        kernel = f"peakflops{'_sp' * name.endswith('single')}{width}{'_fma' * (roof['vector_bits'] >= 256)}"
        kernel = kernel if roof["vector_bits"] else scalar_kernel(name.endswith("single"))
        size, figure = PEAK_BYTES * threads, "MFlops/s"
    else:
        kernel, size, figure = f"load{width}", roof["working_set_bytes"], "MByte/s"
    passes = max(round(PEER_SECONDS * roof["value"] * 1e9 / INTENSITY.get(name, 1) / size), 4)
    output = run("env", f"HOME={Path.cwd()}", "likwid-bench", "-t", kernel,
                 "-W", f"N:{size // 1000}kB:{threads}", "-i", passes).output
    return float(re.findall(rf"{figure}:\s+([\d.]+)", output)[0]) / 1000


def roofs(rounds: int, _seconds: float) -> list[Row]:
    """The measured peaks and bandwidths against likwid-bench's."""
    if not shutil.which("likwid-bench"):
        raise Unavailable("likwid-bench is not installed")
    rates: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for turn in range(min(rounds, 3)):
        run("env", f"SEPIA_CACHE={Path.cwd()}/cache{turn}", SEPIA, "collect", "roofline", "-q", "-r", f"r{turn}", "--",
            BUILT_TESTS / "workloads/flaws-scalar", "axpy", 100_000)
        for roof in json_of(SEPIA, "report", "roofline", "-r", f"r{turn}", "--format", "json")["roofs"]:
            rates.setdefault((roof["name"], roof["unit"]), []).append((roof["value"], peer_rate(roof)))
    rows = []
    for (name, unit), pairs in rates.items():
        ours, theirs = map(statistics.median, zip(*pairs))
        rows.append(Row(f"Roof: {name}", f"{number(ours)} {unit}", others=f"likwid-bench {number(theirs)}",
                        ratio=f"{theirs / ours:.2f}x", target="within 10%", met=abs(ours / theirs - 1) <= 0.1))
    return rows


def cost_in_summary() -> Row:
    """A summary as CSV has no advice."""
    shutil.rmtree("result", ignore_errors=True)
    run(SEPIA, "collect", "hotspots", "-q", "-r", "result", "--", "g++", "-std=c++20", "-O2", "-g", "-c", SOURCE)
    times = [[1000 * run(SEPIA, "report", "summary", "-r", "result", "--format", form).cpu for form in ("csv", "json")]
             for _ in range(11)]
    without, whole = map(statistics.median, zip(*times))
    return Row("What advice adds to the summary of g++", f"{number(whole - without)} ms",
               others=f"the rest: {number(without)} ms")


def advice(_rounds: int, _seconds: float) -> list[Row]:
    """Planted flaws and their mended twins, and what advice adds to a summary."""
    flaws = [*SAMPLED, *COUNTED]
    missed = [str(flaw) for flaw in flaws
              if [row["kind"] for row in advised(flaw.build, flaw.name, flaw.rounds)][:1] != [flaw.kind]]
    blamed = [str(flaw) for flaw in flaws
              if advised(flaw.twin_build, flaw.twin, flaw.twin_rounds)]
    return [Row(f"Of {len(flaws)} planted flaws, those that come first", str(len(flaws) - len(missed)),
                others=" ".join(missed), target="all but 2", met=len(missed) <= 2),
            Row("Mended twins with any finding", str(len(blamed)), others=" ".join(blamed), target="0", met=not blamed),
            cost_in_summary()]


BENCHMARKS = (roofs, advice)
