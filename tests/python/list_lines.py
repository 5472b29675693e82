"""Prints the line table of each code object in some large modules, and the lines that this Python reads from it."""

import dis
import sys
import sysconfig
from pathlib import Path


def show(code):
    if sys.version_info < (3, 10):
        table, starts = code.co_lnotab, dis.findlinestarts(code)
    else:
        table = code.co_linetable
        starts = ((offset, line) for start, end, line in code.co_lines() for offset in range(start, end, 2))
    print(sys.version_info.minor, code.co_firstlineno, "x" + table.hex(),
          *(f"{offset} {line or 0}" for offset, line in starts))
    for constant in code.co_consts:
        if hasattr(constant, "co_consts"):
            show(constant)


for name in ("argparse", "_pydecimal", "typing", "tarfile", "asyncio/base_events"):
    show(compile(Path(sysconfig.get_path("stdlib"), name + ".py").read_bytes(), name, "exec"))
