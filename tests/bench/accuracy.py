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
from pathlib import Path

from measure import ROOT, SEPIA, Unavailable, run, summary

sys.path.append(str(ROOT / "tests/accuracy"))
from programs import ANSWER, KNOWN_ANSWERS, SHIPPED, Missing, remove_perf_maps, shares_of  # noqa: E402

# perf does not say whether a stack is whole, so one counts as that where it gets this far.
OUTERMOST = re.compile(r"(_start|_dl_start\w*|__libc_start_\w+|_*clone3?|start_thread|"
                       r"runtime\.(goexit|main|mstart|mcall|rt0_go))\b")
NAMELESS = re.compile(r"\[unknown\]|\[jit\]|.*\+0x[0-9a-f]+$")
KERNEL = 1 << 63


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


def with_sepia(command: list[str], has_answer: bool, backend: str) -> dict:
    run(SEPIA, "collect", "hotspots", "-q", "--backend", backend, "-r", "result", "--", *timed(command))
    run(SEPIA, "export", "folded", "-r", "result", "-o", "folded")
    stacks: Counter[str] = Counter()
    for line in Path("folded").read_text().splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[frames.partition(";")[2]] += int(count)
    figures = summary("result")
    return judge(stacks, figures["complete_stacks"], figures["sampled_seconds"], has_answer)


def with_perf(command: list[str], has_answer: bool) -> dict:
    run("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf,32768", "-m", "8M",
        "-o", "perf.data", "--", *timed(command))
    # Without debug information there is nothing inlined to find, and perf takes minutes to look for it in libc.
    inlining = "--inline" if has_answer else "--no-inline"
    run("sh", "-c", f"perf script -i perf.data {inlining} --max-stack 1000 -F period,ip,sym > script")
    stacks: Counter[str] = Counter()
    whole = with_user_side = 0
    for sample in Path("script").read_text(errors="replace").strip().split("\n\n"):
        period, *lines = sample.strip().splitlines()
        frames = [(int(address, 16), name) for address, _, name in (line.strip().partition(" ") for line in lines)]
        stacks[";".join(name for _, name in reversed(frames)) or "[unknown]"] += int(period.split()[0])
        if user_side := [name for address, name in frames if address < KERNEL]:
            with_user_side += 1
            whole += any(OUTERMOST.match(name) for name in user_side)
    return judge(stacks, whole / max(with_user_side, 1), stacks.total() / 1e9, has_answer)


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
    parser.add_argument("--no-perf", action="store_true", help="measure Sepia alone")
    parser.add_argument("--json", action="store_true", help="print one object, with the table as rows")
    options = parser.parse_args()
    names = [name for name in {**KNOWN_ANSWERS, **SHIPPED} if any(word in name for word in options.words or [""])]
    if not names:
        parser.error(f"no program matches. Choose from: {'; '.join({**KNOWN_ANSWERS, **SHIPPED})}")
    rows = [measure(name, options) for name in names]
    if options.json:
        print(json.dumps({"seconds": options.seconds, "backend": options.backend, "rows": rows}))
    else:
        print_table(rows)
    return any("not_measured" in row for row in rows)


if __name__ == "__main__":
    sys.exit(main())
