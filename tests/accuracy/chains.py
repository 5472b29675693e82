"""One call chain, outer > middle > inner, in many languages, and the judge of the stacks that are found for it."""

import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from programs import HERE, Maker, compiled, find

SOURCES = HERE / "chain"
TRUNCATED = "[truncated]"


class Chain(NamedTuple):
    make: Maker
    readable: str  # A pattern for the name of `inner`, as a programmer would write it.


def ocaml(directory: Path, seconds: float) -> list[str]:
    shutil.copy(SOURCES / "chain.ml", directory)  # ocamlopt writes beside the source.
    return compiled("ocamlopt", "-g", "chain.ml")(directory, seconds)


def java(*flags: str) -> Maker:
    def make(directory: Path, seconds: float) -> list[str]:
        subprocess.run([find("javac"), "-d", directory, SOURCES / "Chain.java"], check=True)
        return [find("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData",
                "-XX:-Inline", "-Xbatch", *flags, "-cp", str(directory), "Chain", str(seconds)]

    return make


JAVA_INNER = r"Chain\.inner|long Chain\.inner\(long, int\)"  # The second is a perf map's.


def remove_java_map(directory: Path) -> None:
    if (directory / "pid").exists():
        Path(f"/tmp/perf-{int((directory / 'pid').read_text())}.map").unlink(missing_ok=True)


CHAINS = {
    "C": Chain(compiled("gcc", "-O2", "-pthread", SOURCES / "chain.c"), "inner"),
    "C, musl": Chain(compiled("musl-gcc", "-O2", SOURCES / "chain.c"), "inner"),
    "C, musl, static": Chain(compiled("musl-gcc", "-O2", "-static", SOURCES / "chain.c"), "inner"),
    "C++": Chain(compiled("g++", "-O2", SOURCES / "chain.cpp"), "chain::inner"),
    "Rust": Chain(compiled("rustc", "-O", SOURCES / "chain.rs"), "chain::inner"),
    "Go": Chain(compiled("go", SOURCES / "chain.go"), r"main\.inner"),
    "Fortran": Chain(compiled("gfortran", "-O2", "-fno-inline", SOURCES / "chain.f90"), "chain::inner"),
    "D": Chain(compiled("gdc", "-O2", SOURCES / "chain.d"), r"chain\.inner(\(ulong\))?"),
    "OCaml": Chain(ocaml, r"Chain\.inner(_\d+)?"),
    "Java": Chain(java(), JAVA_INNER),
    "Java, frame pointers": Chain(java("-XX:+PreserveFramePointer"), JAVA_INNER),
}


def verdict_on(callers: list[str]) -> str:
    """On the frames outside `inner`, outermost first, of which the first may be TRUNCATED."""
    for expected, found in zip(("middle", "outer"), reversed(callers)):
        if found == TRUNCATED:
            return "truncated"
        if expected not in found:
            return "false"
    return "truncated" if TRUNCATED in callers else "complete" if len(callers) > 2 else "false"


def judge_chain(stacks: Mapping[str, float], readable: str) -> dict[str, float]:
    """Shares of the weight that is in `inner`, and as "found", that weight's share of all."""
    weights: Counter[str] = Counter()
    for stack, weight in stacks.items():
        frames = stack.split(";")
        places = [place for place, frame in enumerate(frames) if re.search(r"(^|[cC]hain.*|main\.)inner", frame)]
        if places:
            weights["found"] += weight
            weights[verdict_on(frames[:places[0]])] += weight
            weights["readable"] += weight if re.fullmatch(readable, frames[places[0]]) else 0
    shares = {key: weights[key] / (weights["found"] or 1) for key in ("complete", "truncated", "false", "readable")}
    return {**shares, "found": weights["found"] / sum(stacks.values())}
