"""Checks that includes follow the layers of docs/architecture.md. Arguments: paths from the project's root."""

import re
import sys
from pathlib import Path

MAY_INCLUDE = {
    "driver": ("driver/",),
    "runtime": ("runtime/",),
    "common": ("common/",),
    "collector": ("collector/", "common/", "driver/sepia_abi.h", "runtime/wire.h", "runtime/itt/messages.h"),
    "analyzer": ("analyzer/", "common/"),
    "cli": ("cli/", "collector/", "analyzer/", "common/"),
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def faults(path: str) -> list[str]:
    layer = path.split("/")[0]
    if layer not in MAY_INCLUDE:
        return []
    found = []
    for header in INCLUDE.findall(Path(path).read_text()):
        ours = header.split("/")[0] in (*MAY_INCLUDE, "tests", "..")
        if ours and not header.startswith(MAY_INCLUDE[layer]):
            found.append(f"{path}: {layer}/ may not include {header}")
        if header == "sqlite3.h" and not path.startswith("common/result/"):
            found.append(f"{path}: only common/result/ speaks SQL")
    return found


if __name__ == "__main__":
    all_faults = [fault for argument in sys.argv[1:] for fault in faults(argument)]
    sys.exit("\n".join(all_faults) or None)
