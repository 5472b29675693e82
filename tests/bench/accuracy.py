#!/usr/bin/python3
"""Profiles programs in many languages with Sepia and with perf, and prints how right each was.

docs/accuracy.md explains the columns. Each command is shown on stderr.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

from measure import ROOT, SEPIA, Unavailable, run, summary

sys.path.append(str(ROOT / "tests/accuracy"))
from chains import CHAINS, TRUNCATED, judge_chain, remove_java_map  # noqa: E402
from programs import ANSWER, KNOWN_ANSWERS, SHIPPED, Missing, remove_perf_maps, shares_of  # noqa: E402

# perf does not say whether a stack is whole, so one counts as that where it gets this far.
OUTERMOST = re.compile(r"(_start|_dl_start\w*|__libc_start_\w+|_*clone3?|start_thread|"
                       r"runtime\.(goexit|main|mstart|mcall|rt0_go))\b")
NAMELESS = re.compile(r"\[unknown\]|\[jit\]|.*\+0x[0-9a-f]+$")
KERNEL = 1 << 63
LONGEST_CHAIN_SECONDS = 1


def judge(stacks: Counter[str], complete: float, sampled_seconds: float, has_answer: bool) -> dict:
    shares = shares_of(stacks) if has_answer else None
    named = sum(weight for stack, weight in stacks.items() if not NAMELESS.match(stack.rpartition(";")[2]))
    user, system = map(float, Path("used").read_text().split()[-2:])
    return {"shares": shares,
            "share_error": shares and max(abs(share - right) for share, right in zip(shares, ANSWER.values())),
            "complete_stacks": complete, "named": named / stacks.total(),
            "cpu_time_coverage": sampled_seconds / (user + system)}


def timed(command: list[str]) -> list[str]:
    return ["time", "-f", "%U %S", "-o", "used", *command]


def sepia_stacks(command: list[str], backend: str) -> Counter[str]:
    run(SEPIA, "collect", "hotspots", "-q", "--backend", backend, "-r", "result", "--", *timed(command))
    run(SEPIA, "export", "folded", "-r", "result", "-o", "folded")
    stacks: Counter[str] = Counter()
    for line in Path("folded").read_text().splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[frames.partition(";")[2]] += int(count)
    return stacks


def with_sepia(command: list[str], has_answer: bool, backend: str) -> dict:
    stacks = sepia_stacks(command, backend)
    figures = summary("result")
    return judge(stacks, figures["complete_stacks"], figures["sampled_seconds"], has_answer)


def perf_samples(command: list[str], inlined: bool) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """The period of each, and the addresses and names of its frames, innermost first."""
    run("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf,32768", "-m", "8M",
        "-o", "perf.data", "--", *timed(command))
    inlining = "--inline" if inlined else "--no-inline"
    run("sh", "-c", f"perf script -i perf.data {inlining} --max-stack 1000 -F period,ip,sym > script")
    for sample in Path("script").read_text(errors="replace").strip().split("\n\n"):
        period, *lines = sample.strip().splitlines()
        frames = [(int(address, 16), name) for address, _, name in (line.strip().partition(" ") for line in lines)]
        yield int(period.split()[0]), frames


def with_perf(command: list[str], has_answer: bool) -> dict:
    stacks: Counter[str] = Counter()
    whole = with_user_side = 0
    # Without debug information there is nothing inlined to find, and perf takes minutes to look for it in libc.
    for period, frames in perf_samples(command, inlined=has_answer):
        stacks[";".join(name for _, name in reversed(frames)) or "[unknown]"] += period
        if user_side := [name for address, name in frames if address < KERNEL]:
            with_user_side += 1
            whole += any(OUTERMOST.match(name) for name in user_side)
    return judge(stacks, whole / max(with_user_side, 1), stacks.total() / 1e9, has_answer)


def marked_perf_stacks(command: list[str]) -> Counter[str]:
    """perf marks no stack as cut short, so this does for those that reach no first frame."""
    stacks: Counter[str] = Counter()
    for period, frames in perf_samples(command, inlined=False):
        names = [name for _, name in reversed(frames)]
        if not any(OUTERMOST.match(name) for name in names):
            names = [TRUNCATED, *dropwhile(NAMELESS.match, names)]
        stacks[";".join(names)] += period
    return stacks


def measure_chain(name: str, options: argparse.Namespace) -> dict:
    make, readable = CHAINS[name]
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        try:
            command = make(Path(directory), min(options.seconds, LONGEST_CHAIN_SECONDS))
            sepia = judge_chain(sepia_stacks(command, options.backend), readable)
            remove_java_map(Path(directory))
            return {"program": name, "sepia": sepia,
                    "perf": None if options.no_perf else judge_chain(marked_perf_stacks(command), readable)}
        except (Missing, Unavailable) as reason:
            return {"program": name, "not_measured": str(reason)}
        finally:
            os.chdir(ROOT)
            remove_java_map(Path(directory))


def print_chains(rows: list[dict]) -> None:
    keys = ["false", "complete", "readable", "found"]
    print("| Chain | False | Complete | Readable | Found |\n|---|---|---|---|---|")
    for row in (row for row in rows if "sepia" in row):
        pairs = (" / ".join(f"{row[tool][key]:.1%}" for tool in ("sepia", "perf") if row[tool]) for key in keys)
        print("| " + " | ".join([row["program"], *pairs]) + " |")
    for row in (row for row in rows if "sepia" not in row):
        print(f"Not measured: {row['program']}: {row['not_measured']}")


def measure(name: str, options: argparse.Namespace) -> dict:
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        try:
            command = {**KNOWN_ANSWERS, **SHIPPED}[name](Path(directory), options.seconds)
            return {"program": name, "sepia": with_sepia(command, name in KNOWN_ANSWERS, options.backend),
                    "perf": None if options.no_perf else with_perf(command, name in KNOWN_ANSWERS)}
        except (Missing, Unavailable) as reason:
            return {"program": name, "not_measured": str(reason)}
        finally:
            os.chdir(ROOT)
            remove_perf_maps(Path(directory))


def cells(figures: dict | None) -> list[str]:
    if figures is None:
        return [""] * 4
    shares = figures["shares"]
    text = "" if shares is None else "/".join(f"{share:.0f}" for share in shares) if any(shares) else "none found"
    return [text, *(f"{figures[key]:.1%}" for key in ("complete_stacks", "named", "cpu_time_coverage"))]


def print_table(rows: list[dict]) -> None:
    titles = ["Shares (60/30/10)", "Complete stacks", "Named", "CPU time covered"]
    lines = [["Program", *(text for title in titles for text in (f"{title}: Sepia", "perf"))]]
    for row in (row for row in rows if "sepia" in row):
        lines.append([
            row["program"], *(text for pair in zip(cells(row["sepia"]), cells(row["perf"])) for text in pair)])
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(text.ljust(width) for text, width in zip(line, widths)) + " |")
    for row in (row for row in rows if "sepia" not in row):
        print(f"Not measured: {row['program']}: {row['not_measured']}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the programs whose names hold one of these")
    parser.add_argument("--seconds", type=float, default=3, help="CPU time of each run; default 3")
    parser.add_argument("--backend", default="perf", help="Sepia's; default perf")
    parser.add_argument("--chains", action="store_true", help="only the known call chain in each language")
    parser.add_argument("--no-perf", action="store_true", help="measure Sepia alone")
    parser.add_argument("--json", action="store_true", help="print one object, with the table as rows")
    options = parser.parse_args()
    programs = [] if options.chains else [*KNOWN_ANSWERS, *SHIPPED]
    names, chain_names = ([name for name in all_names if any(word in name for word in options.words or [""])]
                          for all_names in (programs, CHAINS))
    if not names and not chain_names:
        parser.error(f"no program matches. Choose from: {'; '.join(dict.fromkeys([*programs, *CHAINS]))}")
    rows = [measure(name, options) for name in names]
    chains = [measure_chain(name, options) for name in chain_names]
    if options.json:
        print(json.dumps({"seconds": options.seconds, "backend": options.backend, "rows": rows, "chains": chains}))
    else:
        if rows:
            print_table(rows)
            print()
        if chains:
            print_chains(chains)
    return any("not_measured" in row for row in rows + chains)


if __name__ == "__main__":
    sys.exit(main())
