"""Each export, read by the program that it is for."""

import json
import re
import sqlite3
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

import chance
from sepia_cli import WORKLOADS

FUNCTIONS = ("sixty", "thirty", "ten", "main")
SVG = "{http://www.w3.org/2000/svg}"


def output_of(*command, **options):
    done = subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True, **options)
    return done.stdout


def pprof_totals(path, *options):
    """By function, its own and its cumulative seconds."""
    text = output_of("go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", "-symbolize=none", *options, path)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+ +\S+ +(\d+)(?:ns)? +\S+ +(.*?)(?: \(.*inline\))?$", text, re.MULTILINE)
    return {name: (int(own) / 1e9, int(total) / 1e9) for own, total, name in rows}


def callgrind_totals(path, *options):
    text = output_of("callgrind_annotate", "--threshold=100", "--auto=no", *options, path)
    return {name: int(count.replace(",", "")) / 1e9
            for count, name in re.findall(r"^ *([\d,]+) \(.*?\) +\S+:(\w+) \[", text, re.MULTILINE)}


def loaded_sql(result, *options):
    database = result.path.with_name("samples.db")
    database.unlink(missing_ok=True)
    output_of("sqlite3", "-bail", database, input=result.write("export", "sql", *options).read_text())
    return sqlite3.connect(database)


def traced_slices(browser, path):
    """As the Performance panel of Chromium's DevTools imports them: the thread, name, depth and seconds."""
    browser.visit("devtools://devtools/bundled/trace_app.html")
    slices = browser.driver.execute_async_script(
        """
        const [text, done] = arguments;
        import("./models/trace/trace.js").then(async ({TraceModel}) => {
            const model = TraceModel.Model.createWithAllHandlers();
            await model.parse(JSON.parse(text).traceEvents);
            const {processes, entryToNode} = model.parsedTrace(0).data.Renderer;
            return [...processes.values()].flatMap(({threads}) => [...threads.values()]).flatMap(
                ({name, entries}) => entries.map(one => [name, one.name, entryToNode.get(one).depth, one.dur / 1e6]));
        }).then(done, error => done(error.stack));""", path.read_text())
    browser.errors()  # The panel's own.
    assert isinstance(slices, list), slices
    return slices


def expected(result, column):
    return pytest.approx({name: result.seconds_by_function(column)[name] for name in FUNCTIONS}, abs=1e-6)


def known_shares(shares):
    return [chance.share(share, shares.summary()["samples"]) for share in (0.6, 0.3, 0.1)]


def test_pprof_finds_the_same_times(shares):
    totals = pprof_totals(shares.write("export", "pprof"))
    assert {name: totals[name][0] for name in FUNCTIONS} == expected(shares, "self")
    assert {name: totals[name][1] for name in FUNCTIONS} == expected(shares, "total")
    assert totals["sixty"][1] / totals["main"][1] == known_shares(shares)[0]


def test_callgrind_annotate_finds_the_same_times(shares):
    path = shares.write("export", "callgrind")
    own, total = callgrind_totals(path), callgrind_totals(path, "--inclusive=yes")
    assert {name: own.get(name, 0) for name in FUNCTIONS} == expected(shares, "self")
    assert {name: total[name] for name in FUNCTIONS} == expected(shares, "total")


def test_both_find_the_hot_line_and_inlined_functions(sepia):
    result = sepia.collect(WORKLOADS / "lines-dwarf5", 0.7)
    annotated = output_of("callgrind_annotate", result.write("export", "callgrind"))
    heavy, light = (int(re.search(rf"([\d,]+) \(.*// {mark}", annotated)[1].replace(",", ""))
                    for mark in ("HEAVY", "LIGHT"))
    assert heavy / (heavy + light) == chance.share(0.75, (heavy + light) / 1e6)
    name = "(anonymous namespace)::inlined_spin"
    assert pprof_totals(result.write("export", "pprof"))[name][0] == pytest.approx(result.seconds_by_function()[name])


def test_sqlite_has_a_row_for_each_sample(shares):
    database = loaded_sql(shares)
    assert database.execute("SELECT count(*) FROM samples").fetchone() == (shares.summary()["samples"],)
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    totals = dict(
        database.execute("SELECT function, sum(weight) / 1e9 FROM samples JOIN stack_frames USING (stack) GROUP BY 1"))
    assert {name: totals[name] for name in FUNCTIONS} == expected(shares, "total")


def test_the_trace_viewer_finds_nested_calls(shares, chromium):
    slices = traced_slices(chromium, shares.write("export", "trace"))
    seconds = Counter()
    for _, name, _, length in slices:
        seconds[name] += length
    assert [seconds[name] / seconds["main"] for name in FUNCTIONS[:3]] == known_shares(shares)
    depths = {name: depth for _, name, depth, _ in slices}
    assert depths["main"] + 2 == depths["call_sixty"] + 1 == depths["sixty"]


def test_the_flame_graph_has_true_widths_and_zooms(shares, browser):
    path = shares.write("export", "svg")
    widths = {group.findtext(f"{SVG}title").split("\n")[0]: float(group.find(f"{SVG}rect").get("width"))
              for group in ElementTree.parse(path).find(f"{SVG}g[@id='frames']")}
    assert [widths[name] / widths["all"] for name in FUNCTIONS[:3]] == known_shares(shares)
    browser.visit(path.as_uri())
    boxes = browser.run("return Object.fromEntries(Array.from(document.querySelectorAll('#frames g'), "
                        "group => [group.firstChild.textContent.split('\\n')[0], group.children[1]]))")
    boxes["call_thirty"].click()
    assert boxes["thirty"].size["width"] == pytest.approx(boxes["all"].size["width"], rel=0.02)
    assert not boxes["sixty"].is_displayed()


def test_every_export_weighs_waits(known_waits, chromium):
    wait = "--weight", "wait"
    due = pytest.approx(known_waits.seconds_by_function("total", *wait)["want_lock"], abs=1e-3)
    assert pprof_totals(known_waits.write("export", "pprof", *wait))["want_lock"][1] == due
    assert callgrind_totals(known_waits.write("export", "callgrind", *wait), "--inclusive=yes")["want_lock"] == due
    assert loaded_sql(known_waits,
                      *wait).execute("SELECT sum(weight) / 1e9 FROM samples JOIN stack_frames USING (stack) "
                                     "WHERE function = 'want_lock'").fetchone()[0] == due
    assert "wait time of" in known_waits.write("export", "svg", *wait).read_text()
    slices = traced_slices(chromium, known_waits.write("export", "trace", *wait))
    assert sum(length for _, name, _, length in slices if name == "want_lock") == due
    blocked = sum(length for track, name, _, length in slices if (track, name) == ("locker state", "blocked"))
    assert blocked == known_waits.about_waiting(known_waits.printed_figures()["want_lock"])


def test_a_result_without_samples_exports_as_empty(sepia):
    result = sepia.collect("true", options=["--start-paused"])
    assert pprof_totals(result.write("export", "pprof")) == {}
    assert "no samples" in "".join(ElementTree.parse(result.write("export", "svg")).getroot().itertext())
    assert not any(event["ph"] == "X"
                   for event in json.loads(result.write("export", "trace").read_text())["traceEvents"])
    assert loaded_sql(result).execute("SELECT count(*) FROM samples").fetchone() == (0,)
