"""Builds the programs with which the test machine itself is tested."""

import functools
import shlex
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


@functools.cache
def workload(name: str) -> str:
    """The program's path, quoted for a shell."""
    program = HERE.parents[2] / "build" / "machine_workloads" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-static", "-o", program,
                    HERE / f"{name}.c"], check=True)
    return shlex.quote(str(program))
