"""`report html`, used in headless Chromium by clicking and typing."""

import re

import pytest
from selenium.webdriver import Keys

import chance
from browser import TIMELINE_NAMES
from perf_stat_files import Imported, stat_text
from sepia_cli import ROOT, WORKLOADS, Result

SELF, SELF_TIME, TOTAL, TOTAL_TIME, NAME = range(5)


@pytest.fixture(scope="module")
def page(shares):
    return shares.write("report", "html")


def number(text):
    return float(re.search(r"[\d.]+", text)[0])


def seconds_by_name(rows, column=SELF_TIME):
    return {row[NAME]: number(row[column]) for row in rows if len(row) > NAME and row[column]}


def test_the_summary_has_its_trust_figures_and_needs_no_network(page, shares, browser):
    browser.open(page)
    assert f"{shares.summary()['samples']:,} of " in browser.text() and "% complete" in browser.text()
    assert browser.run("return performance.getEntriesByType('resource').length") == 0


def test_the_flame_graph_zooms_searches_and_inverts(page, shares, browser):
    totals = shares.seconds_by_function("total")
    depth = next(iter(shares.stacks().through("call_thirty"))).split(";").index("call_thirty") + 1
    browser.open(page)
    browser.click_text("Flame graph")
    browser.at_flame(0.75, depth).click().perform()
    browser.at_flame(0.5, depth + 1).perform()
    assert browser.text("#details").endswith(f"{totals['thirty']:.3f} s: thirty in shares-bfd-pie")
    browser.press(Keys.ESCAPE)
    browser.at_flame(0.4, depth + 1).perform()
    assert ": sixty in" in browser.text("#details")

    browser.press("/", "^(sixty|ten)$")
    assert number(browser.text("#matched")) == chance.share(0.7, shares.summary()["samples"]) * 100
    browser.find("#invert").click()
    browser.at_flame(0.75, 2).perform()
    assert ": call_thirty in" in browser.text("#details")


def test_tables_agree_with_the_reports_and_sort(page, shares, browser):
    browser.open(page, "view=bottom-up")
    for column, key in ((SELF_TIME, "self"), (TOTAL_TIME, "total")):
        due = {name: seconds for name, seconds in shares.seconds_by_function(key).items() if seconds >= 0.01}
        assert {name: seconds_by_name(browser.rows(), column)[name] for name in due} == pytest.approx(due, abs=0.001)
    browser.click_text("▸")
    assert [row[NAME] for row in browser.rows()[:3]] == ["sixty", "call_sixty", "thirty"]
    browser.click_text("Function")
    names = [row[NAME] for row in browser.rows()]
    assert names == sorted(names)
    browser.click_text("Top-down")
    assert "sixty" in [row[NAME] for row in browser.rows()]


def test_the_keyboard_reaches_callers_and_the_url_keeps_the_view(page, browser):
    browser.open(page, "theme=light")
    light = browser.find("body").value_of_css_property("background-color")
    browser.press("3", Keys.DOWN, Keys.RIGHT, Keys.DOWN, "c", "t")
    address = browser.driver.current_url
    browser.open(page, address.split("#")[1])
    assert browser.text("#details") == "call_thirty"
    assert (browser.rows("#callers")[0][2], browser.rows("#callees")[0][NAME]) == ("main", "thirty")
    assert browser.find("body").value_of_css_property("background-color") != light
    browser.press("2")
    browser.driver.back()
    assert browser.driver.current_url == address and browser.find("#callers")


def test_a_click_leads_to_the_hot_line_and_its_instructions(sepia, browser):
    result = sepia.collect(WORKLOADS / "lines-dwarf5", 1)
    browser.open(result.write("report", "html"))
    browser.click_text("two_loops")
    lines = {
        row["source_line"]: row["self_percent"]
        for row in result.report("source", "--function", "two_loops")["rows"] if row["samples"]}
    assert {int(row[2]): number(row[0]) for row in browser.rows("#lines") if row[0]} == pytest.approx(lines, abs=0.051)
    assert "HEAVY" in browser.text("#lines .chosen") and "imul" in "".join(row[-1]
                                                                           for row in browser.rows("#instructions"))
    assert [number(row[0]) for row in browser.rows("#instructions") if row[-1].startswith("Loop")] == pytest.approx(
        [lines[line] for line in sorted(lines)][-2:], abs=1)
    browser.open(result.write("report", "html", "--no-source"), "view=code")
    assert "imul" in browser.text() and "SPIN" not in browser.text()


def test_dragging_a_range_filters_every_view(sepia, browser):
    result = sepia.collect(WORKLOADS / "waits", "phases")
    browser.open(result.write("report", "html"), "view=bottom-up")
    alone = 0.8 / result.summary()["elapsed_seconds"]  # The first phase takes at least this share of the run.
    browser.drag_timeline(0.15 * alone, 0.65 * alone)
    start, end = (int(re.search(rf"{key}=(\d+)", browser.driver.current_url)[1]) / 1e6 for key in ("from", "to"))
    due = result.report("hotspots", "--time-filter", f"{start}:{end}")
    assert number(browser.text("#selection")) == pytest.approx(due["total_seconds"], abs=0.001)
    for tab in ("Bottom-up", "Top-down", "Summary", "Callers and callees", "Source and assembly"):
        browser.click_text(tab)
        assert f"{due['rows'][0]['self_seconds']:.3f} s" in browser.text() and "burn" not in browser.text(), tab
    browser.press("0")
    browser.at_lane(2, 50).click().perform()
    browser.click_text("Bottom-up")
    assert seconds_by_name(browser.rows(), TOTAL_TIME)["burn"] == result.about(0.5)


def test_waits_can_be_chosen_and_states_are_on_the_timeline(known_waits, browser):
    browser.open(known_waits.write("report", "html", "--weight", "wait"), "view=bottom-up&theme=light")
    waited = known_waits.printed_figures()["want_lock"]
    assert seconds_by_name(browser.rows(), TOTAL_TIME)["want_lock"] == known_waits.about_waiting(waited)
    colours = browser.run("const canvas = document.querySelector('#lanes canvas');"
                          "return Array.from(canvas.getContext('2d').getImageData(600, 0, 1, canvas.height).data)")
    assert bytes.fromhex("b9c6d8") in bytes(colours)
    browser.choose("#choice", "CPU time")
    assert number(browser.text("#selection")) < 0.1 + known_waits.stolen
    browser.click_text("Threading")
    assert "ledger_lock" in browser.text()


def test_the_threading_view_splits_a_range_by_thread(known_waits, browser):
    browser.open(known_waits.write("report", "html"), "view=threading")
    assert "In the selection" not in browser.text()
    browser.drag_timeline(0.2, 0.6)
    start, end = (int(re.search(rf"{key}=(\d+)", browser.driver.current_url)[1]) / 1e6 for key in ("from", "to"))
    titles = browser.run("return Array.from(document.querySelector('main tr').cells, (cell) => cell.textContent)")
    lives = [number(row[titles.index("Wall time")]) for row in browser.rows("main table:first-of-type")]
    assert max(lives) == pytest.approx(end - start, rel=0.03)
    due = known_waits.report("hotspots", "--weight", "wall", "--time-filter", f"{start}:{end}")
    assert sum(lives) == pytest.approx(due["total_seconds"], rel=0.03)


def test_tasks_are_on_the_timeline(sepia, browser):
    result = sepia.collect(ROOT / "build/tests/region_workloads/annotated", "tasks")
    browser.open(result.write("report", "html"))
    seen = set()
    for lane in (0, 1):
        for x in range(TIMELINE_NAMES + 20, 1200, 100):
            browser.at_lane(lane, x).perform()
            seen.update(re.findall(r"task (\w+)", browser.text("#hover")))
    assert seen and seen <= {row["name"] for row in result.summary()["spans"]}


def test_counts_alone_give_the_microarchitecture_tree(sepia, browser):
    counts = {
        "slots": 1000, "topdown-retiring": 100, "topdown-bad-spec": 100, "topdown-fe-bound": 100,
        "topdown-be-bound": 700}
    imported = Imported(sepia, stat_text(counts), "GenuineIntel-6-8F")
    browser.open(Result(sepia, imported.name).write("report", "html"), "view=uarch")
    assert ["Backend_Bound", "70.0%", "bottleneck"] in browser.rows(".uarch")


def test_a_result_without_samples_says_so(sepia, browser):
    browser.open(
        sepia.collect("true", options=["--start-paused"]).write("report", "html"), "view=flame&frame=9&zoom=1.x")
    assert "has no samples" in browser.text()
