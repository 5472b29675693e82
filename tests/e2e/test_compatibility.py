"""Scripts and results of earlier releases keep working."""

import json
import os
import shutil
import subprocess

import pytest

from sepia_cli import BIN, ROOT, TIMEOUT, WORKLOADS, Result

KEPT = ROOT / "tests/compatibility"
VERSIONS = sorted(path.name for path in KEPT.glob("version-*"))


def is_within(kept, now):
    """A later release may add keys, and nothing else."""
    if isinstance(kept, dict):
        return all(key in now and is_within(value, now[key]) for key, value in kept.items())
    if isinstance(kept, list):
        return len(kept) == len(now) and all(map(is_within, kept, now))
    return kept == now


@pytest.fixture(params=VERSIONS)
def stored(request, sepia):
    return Result(sepia, shutil.copytree(KEPT / request.param, sepia.directory / "stored"))


def test_a_result_of_the_present_format_is_kept(shares):
    assert f"version-{shares.query('PRAGMA user_version')[0][0]}" in VERSIONS


def test_a_stored_result_opens_whole(stored):
    kept = json.loads((stored.path / "answers.json").read_text())
    for command, answer in kept["reports"].items():
        assert is_within(answer, stored.report(*command.split())), command
    for options, answer in kept["folded"].items():
        assert stored.folded(*options.split()).splitlines() == answer
    for query, answer in kept["views"].items():
        assert [list(row) for row in stored.query(query)] == answer


def test_a_script_of_every_command_runs(stored):
    done = subprocess.run([KEPT / "commands.sh", WORKLOADS / "lines-dwarf5", stored.path], cwd=stored.sepia.directory,
                          env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}, capture_output=True, text=True,
                          timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr[-2000:]
