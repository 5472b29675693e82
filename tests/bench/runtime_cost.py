"""What the frames of Python, Java and JavaScript cost the target, as gaps in its own readings of the clock."""

import os
import shutil
from pathlib import Path

from measure import ROOT, SEPIA, Row, Unavailable, at_most, run, spread
from python_frames import PROGRAMS, SYSTEM, figures, on_cpu

DEPTH = 10
NOBODY = ["setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"]


def copy_for_anyone() -> Path:
    """The checkout may be in a home that only its owner can enter."""
    for folder in ("bin", "lib"):
        shutil.copytree(Path(SEPIA).parents[1] / folder, folder, symlinks=True)
    for source in (PROGRAMS / "lost_time.py", ROOT / "tests/managed/lost_time.js"):
        shutil.copy(source, ".")
    os.chmod(".", 0o777)
    return Path("bin/sepia").resolve()


def runtimes_cost(rounds: int, _seconds: float) -> list[Row]:
    """The slowdown at 1 kHz beyond a native profile's, for Python on bpf and perf, Java and Node.js."""
    if os.geteuid() != 0 or not shutil.which("javac") or not shutil.which("node"):
        raise Unavailable("runtimes_cost needs root, javac and node")
    sepia = copy_for_anyone()
    run("javac", "-d", ".", ROOT / "tests/managed/LostTime.java")

    def lost(user: list[object], options: list[str], command: list[object]) -> float:
        shutil.rmtree("result", ignore_errors=True)
        return figures(run(*user, *on_cpu(0), sepia, "collect", "hotspots", "-q", "-r", "result", *options, "--",
                           *on_cpu(1), *command, DEPTH).output)["lost"]

    rows = []
    for name, user, backend, command in (("Python on bpf", [], "bpf", [SYSTEM, "lost_time.py"]),
                                         ("Python on perf, as nobody", NOBODY, "perf", [SYSTEM, "lost_time.py"]),
                                         ("Java on bpf", [], "bpf", ["java", "-XX:-UsePerfData", "LostTime"]),
                                         ("Node.js on bpf", [], "bpf", ["node", "lost_time.js"])):
        pairs = [[lost(user, ["--backend", backend, "--runtimes", way], command) for way in ("off", "auto")]
                 for _ in range(rounds)]
        rows.append(at_most(f"{name}, under {DEPTH} frames: the slowdown beyond a native profile's",
                            [mixed - native for native, mixed in pairs], "%", 2,
                            others=f"all gaps under a native profile {spread([pair[0] for pair in pairs], '%')}"))
    return rows


BENCHMARKS = (runtimes_cost,)
