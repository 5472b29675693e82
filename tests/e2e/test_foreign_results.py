"""Results that someone else made to do harm, opened under a cap on memory and time."""

import os
import shutil
import sqlite3
import struct

import pytest

from sepia_cli import WORKLOADS, Result

ROWS = 65536
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
CONSTANT, PLAIN, DELTA = range(3)


@pytest.fixture
def foreign(sepia, shares):
    shutil.copytree(shares.path, sepia.directory / "foreign")
    return Result(sepia.under("prlimit", f"--as={1 << 30}", "--cpu=20"), "foreign")


def change(result, script, *rows):
    database = sqlite3.connect(result.path / "result.db")
    database.executemany(script, rows) if rows else database.executescript(script)
    database.commit()
    database.close()


def refusal(result, command=("report", "top-down")):
    return result.sepia.run(*command, "-r", result.path, status=125).stderr


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def chunk(**columns):
    """Each column is a coding and its numbers, in a zstd frame of one raw block (RFC 8878)."""
    bodies = {name: bytes([coding]) + b"".join(map(varint, numbers)) for name, (coding, *numbers) in columns.items()}
    plain = b"".join(varint(len(name)) + name.encode() + varint(len(body)) + body for name, body in bodies.items())
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(plain)) + (len(plain) << 3 | 1).to_bytes(3, "little") + plain


def replace_chunks(result, kind, *chunks):
    """Each is its number of rows, and its bytes."""
    change(result, f"DELETE FROM chunks WHERE kind = '{kind}'")
    change(result, "INSERT INTO chunks (kind, first_row, row_count, data) VALUES (?, ?, ?, ?)",
           *((kind, index * rows, rows, data) for index, (rows, data) in enumerate(chunks)))


def chain_of_stacks(depth):
    return depth, chunk(caller=(DELTA, 0, 2 * 16, *[2] * (depth - 2)))


def test_its_triggers_and_views_never_run(foreign):
    change(foreign, """CREATE TABLE evidence (what);
        CREATE TRIGGER on_delete AFTER DELETE ON functions BEGIN INSERT INTO evidence VALUES ('ran'); END;
        DROP VIEW hotspots;
        CREATE VIEW hotspots AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;""")
    foreign.sepia.run("finalize", "-r", foreign.path)
    assert foreign.report("hotspots")["rows"][0]["function"] == "sixty"
    assert foreign.query("SELECT * FROM evidence") == []


@pytest.mark.parametrize("script, words", [
    ("DROP TABLE notes; CREATE TABLE notes (id, warning, text AS (printf('%.*c', 6e7, 'x')));", "generated column"),
    ("CREATE INDEX costly ON functions (length(hex(name)))", "index on an expression"),
    ("DROP TABLE notes; CREATE TABLE notes AS WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n"
     f" LIMIT 50000) SELECT id, 0 AS warning FROM n; ALTER TABLE notes ADD text DEFAULT '{'x' * 500_000}'",
     "more text than")], ids=["generated", "index", "default"])
def test_its_expressions_are_refused(foreign, script, words):
    change(foreign, script)
    assert words in refusal(foreign) and words in refusal(foreign, ["finalize"])


@pytest.mark.parametrize("kind", ["samples", "stacks", "locations", "source_frames", "spans"])
def test_a_small_file_cannot_claim_billions_of_rows(foreign, kind):
    replace_chunks(foreign, kind, *[(ROWS, chunk())] * 2000)
    assert "claims more than" in refusal(foreign)


def test_stacks_may_be_as_deep_as_the_limit_and_no_deeper(foreign):
    replace_chunks(foreign, "stacks", chain_of_stacks(20_000))
    replace_chunks(foreign, "samples", (1, chunk(callers=(CONSTANT, 20_015), cpu_ns=(CONSTANT, 10**6))))
    assert foreign.folded().count(";") == 20_001
    for command in ("report top-down", "report bottom-up", "report html", "report source", "export svg", "export pprof",
                    "export callgrind", "export trace", "export sql"):
        foreign.write(*command.split())
    replace_chunks(foreign, "stacks", chain_of_stacks(20_001))
    assert "more than 20000 deep" in refusal(foreign)


def test_inlined_calls_cannot_multiply_its_stacks(foreign):
    replace_chunks(foreign, "source_frames", (10_000, chunk(inlined_at=(DELTA, 0, *[2] * 9_999))))
    replace_chunks(foreign, "locations", (1, chunk(source=(CONSTANT, 10_000))))
    replace_chunks(foreign, "stacks", chain_of_stacks(10_000))
    replace_chunks(foreign, "samples", (1, chunk(callers=(CONSTANT, 10_015))))
    assert "far larger than" in refusal(foreign, ["export", "folded"])


def test_reading_it_writes_nowhere(foreign):
    change(foreign, "PRAGMA journal_mode = WAL")
    before = (foreign.path / "result.db").read_bytes()
    assert foreign.summary()["samples"] > 0
    assert [(path.name, path.read_bytes()) for path in foreign.path.iterdir()] == [("result.db", before)]


def test_its_journal_cannot_have_another_file_deleted(foreign):
    precious = foreign.sepia.directory / "precious"
    precious.write_text("keep me")
    name, pages = bytes(precious), (foreign.path / "result.db").stat().st_size // 2048
    header = (JOURNAL_MAGIC + struct.pack(">5I", 0, 0, pages, 512, 2048)).ljust(512, b"\0")
    (foreign.path / "result.db-journal").write_bytes(header + struct.pack(">I", (1 << 30) // 2048 + 1) + name +
                                                     struct.pack(">II", len(name), sum(name)) + JOURNAL_MAGIC)
    for command in (["report", "summary"], ["finalize"]):
        assert "journal names another file" in refusal(foreign, command)
    assert precious.read_text() == "keep me"


def test_a_profile_of_the_kernel_is_its_owners_alone(sepia):
    def mode(name, *options):
        result = sepia.collect(WORKLOADS / "shares-bfd-pie", 0.05, analysis="events", options=options, result=name,
                               umask=0o022)
        return (result.path / "result.db").stat().st_mode & 0o777

    assert mode("user", "-e", "cpu-clock:u") == 0o644
    if os.geteuid() != 0:
        pytest.skip("sampling the kernel takes root")
    assert mode("kernel", "-e", "cpu-clock") == mode("all", "-e", "cpu-clock:u", "--system-wide") == 0o600
    assert "sudo chown" in sepia.as_ordinary_user().run("report", "summary", "-r", "kernel", status=125).stderr
