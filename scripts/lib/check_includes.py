"""Checks that includes follow the layers of docs/architecture.md, and that no two folders need each other."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePath

MAY_INCLUDE = {
    "driver": ("driver/",),
    "arch": ("arch/",),
    "runtime": ("runtime/", "arch/"),
    "common": ("common/", "arch/"),
    "collector": ("collector/", "common/", "arch/", "runtime/", "driver/sepia_abi.h"),
    "analyzer": ("analyzer/", "common/", "arch/"),
    "features": ("features/", "collector/", "analyzer/", "common/", "arch/", "runtime/"),
    "cli": ("cli/", "features/", "collector/", "analyzer/", "common/", "arch/"),
}
# By the start of a header's name, the one folder that may include it.
CONFINED = {"sqlite3.h": "common/result/", "Zydis/": "arch/x86_64/", "cpuid.h": "arch/x86_64/", "arch/x86_64/": "arch/"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

Include = tuple[str, str]


def includes_under(root: Path) -> Iterator[Include]:
    for layer in MAY_INCLUDE:
        for path in sorted((root / layer).rglob("*")):
            if path.suffix in (".c", ".cpp", ".h"):
                yield from ((str(path.relative_to(root)), header) for header in INCLUDE.findall(path.read_text()))


def is_ours(header: str) -> bool:
    return header.split("/")[0] in (*MAY_INCLUDE, "tests", "..")


def layer_faults(includes: list[Include]) -> Iterator[str]:
    for path, header in includes:
        layer = path.split("/")[0]
        if is_ours(header) and not header.startswith(MAY_INCLUDE[layer]):
            yield f"{path}: {layer}/ may not include {header}"
        for start, home in CONFINED.items():
            if header.startswith(start) and not path.startswith(home):
                yield f"{path}: only {home} may include {header}"


def cycle_faults(includes: list[Include]) -> Iterator[str]:
    """An include ties the two folders at which the paths part. A folder's own files count as one more in it."""
    needs: dict[str, dict[str, str]] = defaultdict(dict)
    for path, header in includes:
        own, other = PurePath(path).parent.parts, PurePath(header).parent.parts
        if not is_ours(header) or own == other:
            continue
        depth = 1 + next(index for index in range(len(own) + 1) if own[:index + 1] != other[:index + 1])
        user, used = ("/".join(parts[:depth]) + ("/*" if len(parts) < depth else "") for parts in (own, other))
        needs[user].setdefault(used, f"{path} includes {header}")
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1]
        yield "These folders need each other:" + "".join(
            f"\n  {user}: {needs[user][used]}" for used, user in zip(cycle, cycle[1:]))


if __name__ == "__main__":
    found = list(includes_under(Path.cwd()))
    sys.exit("\n".join([*layer_faults(found), *cycle_faults(found)]) or None)
