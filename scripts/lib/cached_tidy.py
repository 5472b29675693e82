"""Runs clang-tidy on the units with any of the files, if they changed since they last passed.

Arguments: BUILD_DIRECTORY FILE...
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
SETTINGS = ROOT / ".clang-tidy"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sepia" / "tidy"
GCC_ONLY = " -mtls-dialect=gnu"
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


def sources_of(unit: Path) -> list[Path]:
    """A unit is one source, or a file of CMake's that includes those of a folder."""
    return [Path(name) for name in INCLUDE.findall(unit.read_text())] if unit.parent.name == "Unity" else [unit]


def with_project_headers(sources: list[Path]) -> list[Path]:
    found = list(sources)
    for path in found:
        for name in INCLUDE.findall(path.read_text()):
            found += [h for h in {ROOT / name, path.parent / name} if h.is_file() and h not in found]
    return found


def passes(unit: Path, commands: str, settings: bytes) -> bool:
    digest = hashlib.sha256(settings)
    for path in with_project_headers(sources_of(unit)):
        digest.update(path.read_bytes())
    stamp = CACHE / digest.hexdigest()
    if stamp.exists():
        return True
    run = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={SETTINGS}", "-p", commands,
         "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-unused-command-line-argument", str(unit)],
        capture_output=True, text=True, check=False)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(build: str, files: list[str]) -> bool:
    CACHE.mkdir(parents=True, exist_ok=True)
    # A workload is built in many ways, and clang-tidy would read it once for each.
    entries = {Path(entry["file"]): entry for entry in json.loads(Path(build, "compile_commands.json").read_text())}
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    settings = version + SETTINGS.read_bytes()
    wanted = {ROOT / file for file in files}
    units = [unit for unit in entries if wanted.intersection(sources_of(unit))]
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in sources_of(unit)))  # No long one comes last.
    jobs = int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))
    with tempfile.TemporaryDirectory() as commands, ThreadPoolExecutor(jobs) as pool:
        Path(commands, "compile_commands.json").write_text(json.dumps(list(entries.values())).replace(GCC_ONLY, ""))
        return all(list(pool.map(lambda unit: passes(unit, commands, settings), units)))


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1], sys.argv[2:]) else 1)
