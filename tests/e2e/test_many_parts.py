"""A result of many parts adds up to its sound parts, whatever has become of the others."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from sepia_cli import ROOT, Result

KEPT = ROOT / "tests/compatibility/release-0.1.0"
INTERVALS = sorted((KEPT / "hotspots-continuous").glob("*.db"))


def sql(part, statement):
    with closing(sqlite3.connect(part)) as connection, connection:
        return connection.execute(statement).fetchall()


def samples_in(parts):
    return sum(sql(part, "SELECT samples FROM summary")[0][0] for part in parts)


def copies(sepia, count):
    """Two intervals in turn. They have the same size and schema, and differ in what they hold."""
    (sepia.directory / "result").mkdir()
    name = "result-20260101T{:02}{:02}00.000Z.db"
    return [shutil.copyfile(INTERVALS[index % 2], sepia.directory / "result" / name.format(*divmod(index, 60)))
            for index in range(count)]


def spoil_last_samples(part):
    """The part opens, and its first samples are read, before the damage shows."""
    sql(part, "INSERT INTO chunks(kind, first_row, row_count, data) SELECT kind, first_row + row_count, row_count, "
              "substr(data, 1, length(data) - 9) FROM chunks WHERE kind = 'samples' ORDER BY first_row DESC LIMIT 1")


def spoil_large_part(part):
    spoil_last_samples(part)
    sql(part, "CREATE TABLE padding AS SELECT zeroblob(2000000)")


DAMAGE = {
    "cut": lambda part: part.write_bytes(part.read_bytes()[:20000]),
    "overwritten": lambda part: part.write_bytes(b"x" * 40000),
    "emptied": lambda part: part.write_bytes(b""),
    "generated column": lambda part: sql(part, "ALTER TABLE functions ADD COLUMN twice AS (id * 2)"),
    "samples": spoil_last_samples,
    "samples of a large part": spoil_large_part,
}


def test_many_parts_add_up_to_what_each_gives_alone(sepia):
    parts = copies(sepia, 150)
    sql(parts[70], "ALTER TABLE threads ADD COLUMN of_a_later_release")
    alone = [Result(sepia, part).stacks("--weight", "samples") for part in parts[:2]]
    assert alone[0] != alone[1]
    result = Result(sepia, "result")
    assert dict(result.stacks("--weight", "samples")) == {
        stack: 75 * count for stack, count in (alone[0] + alone[1]).items()}
    summary = result.summary()
    assert (summary["parts"], summary["samples"]) == (150, samples_in(parts))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("index", [0, 40])
def test_a_damaged_interval_is_named_and_the_rest_is_read(sepia, damage, index):
    parts = copies(sepia, 70)
    victim = parts.pop(index)
    DAMAGE[damage](victim)
    result = Result(sepia, "result")
    for report in (result.summary(), result.report("top-down")):
        assert report["samples"] == samples_in(parts)
        assert sum(victim.name in warning for warning in report["warnings"]) == 1
    folded = sepia.run("export", "folded", "-r", "result", "--weight", "samples")
    assert sum(int(line.split()[-1]) for line in folded.stdout.splitlines()) == samples_in(parts)
    assert victim.name in folded.stderr
    assert victim.name in sepia.run("diff", "result", "result", status=2).stderr


@pytest.mark.parametrize("damage", ["cut", "samples of a large part"])
def test_a_result_with_no_sound_part_is_refused(sepia, damage):
    for part in copies(sepia, 3):
        DAMAGE[damage](part)
    assert "is damaged" in sepia.run("report", "summary", "-r", "result", status=125).stderr


@pytest.mark.parametrize("damage", ["samples", "samples of a large part"])
def test_a_rank_with_damaged_samples_is_left_out_whole(sepia, damage):
    sound, victim = sorted(shutil.copytree(KEPT / "hotspots-ranks", sepia.directory / "result").glob("*.db"))
    DAMAGE[damage](victim)
    summary = Result(sepia, "result").summary()
    assert summary["samples"] == samples_in([sound]) and "MPI rank 1: left out" in json.dumps(summary["warnings"])
