"""Scripts and results of earlier releases keep working."""

import json
import os
import shutil
import subprocess

import pytest

from sepia_cli import BIN, ROOT, TIMEOUT, WORKLOADS, Result

KEPT = ROOT / "tests/compatibility"
RESULTS = sorted(str(path.parent.relative_to(KEPT)) for path in KEPT.rglob("answers.json"))


def is_within(kept, now):
    """A later release may add keys, and nothing else."""
    if isinstance(kept, dict):
        return all(key in now and is_within(value, now[key]) for key, value in kept.items())
    if isinstance(kept, list):
        return len(kept) == len(now) and all(map(is_within, kept, now))
    return kept == now


@pytest.fixture(params=RESULTS)
def stored(request, sepia):
    return Result(sepia, shutil.copytree(KEPT / request.param, sepia.directory / "stored"))


def test_a_result_of_every_analysis_of_the_first_release_is_kept(sepia):
    kept = {Result(sepia, path).summary()["analysis"] for path in KEPT.glob("release-0.1.0/*")}
    assert kept == {"hotspots", "events", "uarch-exploration", "memory-access", "threading"}


def assert_kept_answers(stored):
    kept = json.loads((stored.path / "answers.json").read_text())
    for command, answer in kept["reports"].items():
        assert is_within(answer, stored.report(*command.split())), command
    for options, answer in kept["folded"].items():
        assert stored.folded(*options.split()).splitlines() == answer
    for query, answer in kept["views"].items():
        assert [list(row) for row in stored.query(query)] == answer


def test_a_stored_result_opens_whole_and_unchanged(stored):
    before = {path.name: path.read_bytes() for path in stored.path.iterdir()}
    assert_kept_answers(stored)
    assert {path.name: path.read_bytes() for path in stored.path.iterdir()} == before


@pytest.mark.parametrize("stored", ["release-0.1.0/threading-flood", "release-0.1.0/hotspots-timer"], indirect=True)
def test_a_stored_result_can_be_finalized_again(stored):
    def figures():
        summary = stored.summary()
        return summary["samples"], summary["notes"], stored.report("hotspots", "--group-by", "module")["rows"]

    before = figures()
    stored.sepia.run("finalize", "-r", stored.path)
    assert figures() == before


@pytest.mark.parametrize("stored", ["version-1"], indirect=True)
def test_a_script_of_every_command_runs(stored):
    done = subprocess.run([KEPT / "commands.sh", WORKLOADS / "lines-dwarf5", stored.path], cwd=stored.sepia.directory,
                          env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}, capture_output=True, text=True,
                          timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr[-2000:]
