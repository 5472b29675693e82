"""Names, paths and source text that look like markup, SQL, formulas or escape sequences stay text."""

import csv
import io
import json
import re
import sqlite3
import subprocess
from xml.etree import ElementTree

import pytest

from sepia_cli import ROOT
from test_exports import loaded_sql, output_of, pprof_totals

MARKUP = b"</script><img src=x onerror=window.attacked=1>]]><!--&"
HOSTILE = b"=1+1;'\"," + MARKUP + b"\n.quit\r\x1b[31m\xff\xc2\x9b\xef\xbf\xbf{{payload}}'); DROP TABLE samples; --"
REPORTS = ("summary", "hotspots", "callstacks", "top-down", "bottom-up", "source", "asm", "hw-events", "threading",
           "callers")


@pytest.fixture(scope="module")
def hostile(lasting):
    source = lasting.directory / "hostile.c"
    source.write_bytes(b'#include "%s"\nint main(void) {\n FOR_CPU_SECONDS(0.3) SPIN(1000000); /* %s */\n}\n'
                       % (bytes(ROOT / "tests/workloads/burn.h"), HOSTILE.replace(b"\n", b"").replace(b"\r", b"")))
    subprocess.run(["gcc", "-O2", "-g", "-w", "-o", source.with_suffix(""), source], check=True)
    result = lasting.collect(source.with_suffix(""), analysis="threading", result="hostile-result")
    with sqlite3.connect(result.path / "result.db") as database:
        for change in ("functions SET name = {0}, full_name = {0} WHERE name = 'main'", "threads SET name = {0}",
                       "processes SET name = {0}", "modules SET name = {0} || id, path = {0} || id",
                       "run SET command = {0}, host = {0}", "files SET path = {0} WHERE path LIKE '%.h'"):
            database.execute("UPDATE " + change.format("CAST(:name AS TEXT)"), {"name": HOSTILE})
    return result


def output(result, *arguments):
    """Strictly decoded, and free of control characters."""
    done = result.sepia.run(*arguments, text=False, errors=None)
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", (done.stdout + done.stderr).decode())
    return done.stdout.decode()


@pytest.mark.parametrize("kind", [*REPORTS, "diff"])
def test_in_text_json_and_csv(hostile, kind):
    command = ["diff", hostile.path, hostile.path] if kind == "diff" else ["report", kind, "-r", hostile.path]
    assert "\n.quit" not in output(hostile, *command)
    assert MARKUP.decode() in str(json.loads(output(hostile, *command, "--format", "json")))
    rows = list(csv.reader(io.StringIO(output(hostile, *command, "--format", "csv"))))
    assert len(rows) > 1 and len({len(row) for row in rows}) == 1
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_in_folded_stacks(hostile):
    lines = output(hostile, "export", "folded", "-r", hostile.path).splitlines()
    hottest = max(lines, key=lambda line: int(line.rsplit(" ", 1)[1])).split(";")
    assert hottest[1] == "_start" and MARKUP.decode() in hottest[0] and MARKUP.decode() in hottest[-1]


def test_in_the_page(hostile, browser):
    page = hostile.write("report", "html")
    for view in ("summary", "flame", "bottom-up", "top-down", "callers", "code", "threading"):
        browser.open(page, f"view={view}&search=%3Cimg")
        assert view == "flame" or MARKUP.decode() in browser.text(), view
        assert browser.run("return [window.attacked, document.images.length]") == [None, 0]
    assert MARKUP.decode() in browser.driver.title


def test_in_svg(hostile):
    for command in (["export", "svg", "-r"], ["diff", "--format", "svg", hostile.path]):
        picture = ElementTree.fromstring(output(hostile, *command, hostile.path))
        assert {node.tag.split("}")[1]
                for node in picture.iter()} == {"svg", "style", "rect", "text", "g", "title", "script"}
        assert MARKUP.decode() in "".join(picture.itertext())


def test_in_the_other_exports(hostile):
    assert MARKUP.decode() in loaded_sql(hostile).execute(
        "SELECT function FROM named_samples GROUP BY 1 ORDER BY sum(weight) DESC").fetchone()[0]
    assert MARKUP.decode() in str(json.loads(output(hostile, "export", "trace", "-r", hostile.path)))
    assert any("onerror" in name for name in pprof_totals(hostile.write("export", "pprof")))
    assert MARKUP.decode() in output_of("callgrind_annotate", "--auto=no", hostile.write("export", "callgrind"))
