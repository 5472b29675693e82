"""`report html`, of collected results, used by clicking and typing."""

import re

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import chance
from browser import STATES
from perf_stat_files import Imported, stat_text
from sepia_cli import WORKLOADS, Result

SELF, SELF_TIME, TOTAL, TOTAL_TIME, NAME = range(5)


@pytest.fixture(scope="module")
def page(shares):
    return shares.write("report", "html")


@pytest.fixture(scope="module")
def with_lines(lasting):
    return lasting.collect(WORKLOADS / "lines-dwarf5", 1, result="page-lines")


@pytest.fixture(scope="module")
def lines_page(with_lines):
    return with_lines.write("report", "html").rename(with_lines.path.with_name("lines.html"))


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
    _, seconds, name = re.split(", | s: ", browser.text("#details"))
    assert (float(seconds), name) == (pytest.approx(totals["thirty"], abs=0.001), "thirty in shares-bfd-pie")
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
    browser.click_text("▾")
    browser.click_text("Function")
    names = [row[NAME] for row in browser.rows()]
    assert names == sorted(names)
    browser.click_text("Top-down")
    assert "sixty" in [row[NAME] for row in browser.rows()]


def test_the_keyboard_reaches_callers_and_the_url_keeps_the_view(page, browser):
    browser.open(page, "theme=light")
    light = browser.find("body").value_of_css_property("background-color")
    browser.press("3", Keys.DOWN, Keys.RIGHT, Keys.DOWN, "c", "t")
    fragment = browser.fragment()
    browser.open(page, fragment)
    assert browser.text("#details") == "call_thirty"
    assert (browser.rows("#callers")[0][2], browser.rows("#callees")[0][NAME]) == ("main", "thirty")
    assert browser.find("body").value_of_css_property("background-color") != light
    browser.press("2")
    browser.back()
    assert browser.fragment() == fragment and browser.find("#callers")


def test_a_click_leads_to_the_hot_line_and_its_instructions(with_lines, lines_page, browser):
    result = with_lines
    browser.open(lines_page)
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


def test_the_chosen_line_outlasts_tab_a_new_theme_and_a_link(lines_page, browser):
    browser.open(lines_page, "view=code&theme=light")
    assert "Self is the share" in browser.text() and "Here" not in browser.texts("th")
    hottest = browser.text("#lines .cursor")
    browser.press("6", Keys.UP, Keys.UP)
    line = browser.text("#lines .cursor")
    assert line != hottest
    browser.press(Keys.TAB)
    ActionChains(browser.driver).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
    browser.press("t")
    assert browser.run("return document.activeElement.textContent") == line
    browser.open(lines_page, browser.fragment())
    assert browser.text("#lines .cursor") == line


def test_dragging_a_range_filters_every_view(sepia, browser):
    result = sepia.collect(WORKLOADS / "waits", "phases")
    browser.open(result.write("report", "html"), "view=bottom-up")
    alone = 0.8 / result.summary()["elapsed_seconds"]  # The first phase takes at least this share of the run.
    browser.drag_timeline(0.15 * alone, 0.65 * alone)
    start, end = browser.chosen_range()
    due = result.report("hotspots", "--time-filter", f"{start}:{end}")
    assert number(browser.text("#selection")) == pytest.approx(due["total_seconds"], abs=0.001)
    for tab in ("Bottom-up", "Top-down", "Summary", "Callers and callees", "Source and assembly"):
        browser.click_text(tab)
        times = [float(time) for time in re.findall(r"(\d\.\d{3}) s", browser.text())]
        assert pytest.approx(due["rows"][0]["self_seconds"], abs=0.001) in times and "burn" not in browser.text(), tab
    browser.press("0")
    browser.find("#row-names > :nth-child(3) button").click()
    browser.click_text("Bottom-up")
    assert seconds_by_name(browser.rows(), TOTAL_TIME)["burn"] == result.about(0.5)


def test_waits_can_be_chosen_and_states_are_on_the_timeline(known_waits, browser):
    browser.open(known_waits.write("report", "html", "--weight", "wait"), "view=bottom-up&theme=light")
    waited = known_waits.printed_figures()["want_lock"]
    assert seconds_by_name(browser.rows(), TOTAL_TIME)["want_lock"] == known_waits.about_waiting(waited)
    locker = next(name for name in browser.texts("#row-names button") if name.startswith("locker"))
    browser.press("e")
    blocked = browser.columns_in("#rows", browser.y_of(locker) + STATES, "blocked")
    browser.pointer_at("#rows", blocked[len(blocked) // 2], browser.y_of(locker) + STATES).perform()
    assert browser.text("#tip").startswith("Blocked for") and "want_lock" in browser.texts("#tip li")
    browser.choose("#choice", "CPU time")
    assert number(browser.text("#selection")) < 0.1 + known_waits.stolen
    browser.click_text("Threading")
    assert "ledger_lock" in browser.text()


def test_the_threading_view_splits_a_range_by_thread(known_waits, browser):
    browser.open(known_waits.write("report", "html"), "view=threading")
    assert "In the selection" not in browser.text()
    browser.drag_timeline(0.2, 0.6)
    start, end = browser.chosen_range()
    titles = browser.run("return Array.from(document.querySelector('main tr').cells, (cell) => cell.textContent)")
    lives = [number(row[titles.index("Wall time")]) for row in browser.rows("main table:first-of-type")
             if re.search(r"\(\d+\)$", row[-1])]
    assert max(lives) == pytest.approx(end - start, rel=0.03)
    due = known_waits.report("hotspots", "--weight", "wall", "--time-filter", f"{start}:{end}")
    assert sum(lives) == pytest.approx(due["total_seconds"], rel=0.03)


def test_a_row_of_a_report_leads_to_its_place_on_the_timeline(known_waits, browser):
    life = next(row for row in known_waits.report("threading")["rows"] if row["thread"] == "reader")
    browser.open(known_waits.write("report", "html"), "view=threading")
    browser.with_text("reader", "td").find_element(By.XPATH, "../td/button").click()
    start = life["start_seconds"]
    assert browser.chosen_range() == pytest.approx([start, start + life["lifetime_seconds"]], abs=2e-6)
    assert browser.text("#row-names .chosen") == f"reader ({life['tid']})"


def test_a_long_wait_leads_to_its_place_on_the_timeline(known_waits, browser):
    wait = next(row for row in known_waits.report("latency")["longest"] if row["target"] == "ledger_lock")
    browser.open(known_waits.write("report", "html"), "view=latency")
    browser.with_text("ledger_lock", "td").find_element(By.XPATH, "../td/button").click()
    start = wait["start_seconds"]
    assert browser.chosen_range() == pytest.approx([start, start + wait["seconds"]], abs=2e-6)
    assert browser.text("#row-names .chosen") == f"locker ({wait['tid']})"


def test_counts_alone_give_the_microarchitecture_tree(sepia, browser):
    counts = {
        "slots": 1000, "topdown-retiring": 100, "topdown-bad-spec": 100, "topdown-fe-bound": 100,
        "topdown-be-bound": 700}
    imported = Imported(sepia, stat_text(counts), "GenuineIntel-6-8F")
    browser.open(Result(sepia, imported.name).write("report", "html"), "view=uarch")
    assert ["Backend_Bound", "70.0%", "bottleneck"] in browser.rows(".uarch")
    first = [row[0] for row in browser.rows(".uarch")]
    assert "Memory_Bound" in first and "Fetch_Latency" not in first and "L1_Bound" not in first
    browser.find("[aria-label=Frontend_Bound]").click()
    assert "Fetch_Latency" in [row[0] for row in browser.rows(".uarch")]
    browser.click_text("Open every node")
    assert len(browser.rows(".uarch")) > len(first) + 2


def test_a_result_without_samples_says_so(sepia, browser):
    browser.open(
        sepia.collect("true", options=["--start-paused"]).write("report", "html"), "view=flame&function=f&zoom=1.x")
    assert "has no samples" in browser.text()
