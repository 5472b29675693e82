"""Finds a type's name that is defined twice in one namespace. The linker would silently mix their code up."""

import re
import sys
from collections import defaultdict
from pathlib import Path

NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{$")
DEFINITION = re.compile(r"(?:struct|class|enum class) (\w+)(?: final)?(?: : .*)? \{")


def main() -> bool:
    homes = defaultdict(list)
    for folder in ("analyzer", "arch", "cli", "collector", "common", "features"):
        for path in sorted([*Path(folder).rglob("*.h"), *Path(folder).rglob("*.cpp")]):
            scopes: list[str] = []
            for line in path.read_text().splitlines():
                if opened := NAMESPACE.match(line):
                    scopes.append(opened[1])
                elif line.startswith("}  // namespace"):
                    scopes.pop()
                elif (defined := DEFINITION.match(line)) and "" not in scopes:
                    homes["::".join([*scopes, defined[1]])].append(str(path))
    twice = {name: paths for name, paths in homes.items() if len(paths) > 1}
    for name, paths in twice.items():
        print(f"{name} is defined in both {' and '.join(paths)}. Rename one.")
    return not twice


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
