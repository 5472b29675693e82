"""What features draw: spans and arrows on the page's timeline and in `export trace`, and pictures in a report."""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest
from selenium.webdriver import Keys

import perfetto
from made_result import MS, SECOND, Made, write_result
from sepia_cli import ROOT

# As in analyzer/reports/drawing.h and analyzer/render/picture.h.
BY_NAME, WORK, TRANSFER, WAIT, TOGETHER, OTHER = range(6)
BOX, LINE, DASHES, DOT, TEXT = range(5)
BLUE, RED = 5, 8

NS_IN_MS = 1_000_000
MARKUP = '</script><img src=x onerror="failures.push(1)">'
FIRST, SECOND_RANK, QUEUE = "rank 0: app: first (10)", "second (10)", "queue 1"
# The middles of a row's levels, below its samples; and of a row that has none.
OUTER, INNER, ALONE = 27, 42, 8
ROWS = [[0, 10, "first", "MPI"], [1, 10, "second", "MPI"], [1, 0, QUEUE, "GPU"]]


def span(row, start_ms, end_ms, name, hue=BY_NAME, details=""):
    return [row, round(start_ms * NS_IN_MS), round(end_ms * NS_IN_MS), name, hue, details]


SPANS = [span(0, 200, 300, "inner", TOGETHER), span(0, 100, 400, "outer", WORK), span(0, 600, 620, "send", TRANSFER),
         span(1, 300, 700, "receive", WAIT, f"from rank 0\n{MARKUP}"), span(1, 800, 800.00025, "probe", OTHER),
         span(2, 750, 900, "copy", TRANSFER), span(2, 850, 950, MARKUP, WORK)]
ARROWS = [[0, 600 * NS_IN_MS, 1, 700 * NS_IN_MS, 400 * NS_IN_MS, "message", "8 KiB"]]
SHAPES = [{"figure": BOX, "points": [[10, 10], [60, 60]], "ink": BLUE, "tip": "one\ntwo", "rank": 1},
          {"figure": TEXT, "points": [[20, 35]], "text": "17"},
          {"figure": DASHES, "points": [[0, 190], [200, 100], [400, 100]]},
          {"figure": DOT, "points": [[200, 150]], "size": 6, "ink": RED, "function": "solve"},
          {"figure": DOT, "points": [[300, 150]], "size": 6, "function": "never_sampled"},
          {"figure": TEXT, "points": [[80, 20]], "text": MARKUP}, {"figure": LINE, "points": []}]


@pytest.fixture(scope="module")
def draw(reading):
    parts = [Made(SECOND, rank=rank) for rank in range(2)]
    for part, name in zip(parts, ("first", "second")):
        part.run(part.thread(10, name), "main solve", 0, 999 * MS)
    result = write_result(reading, "drawn", *parts)

    def drawn(name, **changes):
        page, trace = (result.path.with_name(f"{name}.{ending}") for ending in ("html", "json"))
        description = {"rows": ROWS, "spans": SPANS, "arrows": ARROWS, "shapes": SHAPES, "filters": [], "time": "0:",
                       "page_samples": 1_500_000, **changes}
        notes = subprocess.run([ROOT / "build/tests/draw_result", result.path, page, trace], check=True, text=True,
                               input=json.dumps(description), stdout=subprocess.PIPE).stdout
        return SimpleNamespace(page=page, trace=trace, notes=notes)

    return drawn


@pytest.fixture(scope="module")
def whole(draw):
    return draw("all")


def drawn_slices(trace):
    """Each with its track's name, in milliseconds."""
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    return sorted((tracks[event["tid"]], event["name"], event["ts"] / 1000, event["dur"] / 1000)
                  for event in events if event.get("cat") in ("MPI", "GPU"))


def test_spans_nest_below_their_threads_samples_and_names_stay_text(whole, browser):
    browser.open(whole.page, "tall=1")
    assert browser.tip(FIRST, 0.25, OUTER)[0] == "outer: 300 ms"
    assert browser.tip(FIRST, 0.25, INNER)[0] == "inner: 100 ms"
    assert browser.tip(SECOND_RANK, 0.4, OUTER)[2:] == ["from rank 0", MARKUP]
    assert browser.tip(SECOND_RANK, 0.8, OUTER)[0] == "probe: 250 ns"
    assert browser.tip(QUEUE, 0.87, ALONE)[0] == "copy: 150 ms"
    assert browser.tip(QUEUE, 0.87, ALONE + 15)[0] == f"{MARKUP}: 100 ms"
    red = browser.columns_in("#rows", browser.y_of(SECOND_RANK) + OUTER + 3, "waiting")
    assert [red[0], red[-1]] == pytest.approx([browser.x_of(0.3), browser.x_of(0.7)], abs=3)
    assert browser.texts("#limits *") == []


def test_an_arrow_joins_two_rows_and_can_be_hidden(whole, browser):
    browser.open(whole.page, "tall=1")
    half_way = OUTER + (browser.y_of(SECOND_RANK) - browser.y_of(FIRST)) / 2
    tip = browser.tip(FIRST, 0.65, half_way)
    assert tip[0] == "message: 100 ms" and "first (10) → second (10)" in tip[1] and tip[2] == "8 KiB"
    browser.press("m")
    assert "message: 100 ms" not in browser.tip(FIRST, 0.65, half_way + 1)


def test_a_search_leads_to_a_span_of_nanoseconds(whole, browser):
    browser.open(whole.page, "tall=1")
    browser.press("/", "probe", Keys.ENTER, "n")
    left, right = browser.window()
    assert left <= 0.8 < 0.80000025 <= right < left + 5e-6


def test_the_page_keeps_the_longest_and_says_what_it_left_out(draw, browser):
    short = [span(0, 700 + number / 10, 700.05 + number / 10, "short") for number in range(2000)]
    drawn = draw("many", spans=short[:1000] + SPANS + short[1000:], arrows=[], page_samples=2500)
    browser.open(drawn.page, "tall=1")
    assert "Of 2,007 traced calls and other spans, the timeline has the 500 longest" in browser.text("#limits")
    assert browser.tip(FIRST, 0.61, OUTER)[0] == "send: 20 ms"


def test_a_picture_has_its_shapes_and_its_marks_lead_on(whole, browser):
    browser.open(whole.page, "view=drawn")
    assert browser.texts("svg.chart text") == ["17", MARKUP] and browser.texts("svg.chart title") == ["one\ntwo"]
    assert len(browser.texts("svg.chart > *")) == 6 and len(browser.texts("svg.chart [role=link]")) == 2
    browser.pointer_at("svg.chart", 25, 35).click().perform()  # On the label, which lies on the box.
    assert "scope=rank1" in browser.fragment()
    browser.pointer_at("svg.chart", 200, 150).click().perform()
    assert {"view=code", "function=solve"} <= set(browser.fragment().split("&"))


def test_the_trace_has_each_span_and_spans_that_overlap_get_another_track(whole):
    assert whole.notes == "" and drawn_slices(whole.trace) == sorted([
        ("first MPI", "outer", 100, 300), ("first MPI", "inner", 200, 100), ("first MPI", "send", 600, 20),
        ("second MPI", "receive", 300, 400), ("second MPI", "probe", 800, 0.00025),
        (QUEUE, "copy", 750, 150), (f"{QUEUE} (2)", MARKUP, 850, 100)])


def test_filters_and_a_range_of_time_choose_among_the_spans(draw):
    trace = draw("chosen", filters=["rank=1"], time="0.5:0.78").trace
    assert drawn_slices(trace) == [(QUEUE, "copy", 750, 30), ("second MPI", "receive", 500, 200)]
    assert '"cat":"arrow"' not in trace.read_text()


def test_the_trace_says_how_many_spans_overlapped_too_many_others(draw):
    drawn = draw("crowded", spans=[span(2, start, start + 500, "kernel") for start in range(300)], arrows=[])
    assert len(drawn_slices(drawn.trace)) == 256 and drawn.notes.startswith("The trace lacks 44 spans")


@pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="slow: set SEPIA_SLOW_TESTS=1")
def test_perfetto_binds_each_arrow_to_the_spans_at_its_ends(draw):
    arrows = ARROWS + [[1, 710 * NS_IN_MS, 2, 850 * NS_IN_MS, 0, "queued", ""]]
    found = perfetto.query(
        draw("flows", arrows=arrows).trace, faults=("name", "stats WHERE value > 0 AND severity != 'info'"),
        flows=("a.name, b.name", "flow JOIN slice a ON slice_out = a.id JOIN slice b ON slice_in = b.id"))
    assert found == {"faults": [], "flows": [["send", "receive"], ["queued", MARKUP]]}
