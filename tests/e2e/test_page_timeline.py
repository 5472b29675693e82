"""The page's timeline, on made results in which every time is known."""

import pytest
from selenium.webdriver import ActionChains, Keys

from browser import ACTIVITY, SPAN, STATES
from made_result import (ALLOCATED, BLOCKED, CPU, EVERY_THREAD, FREED, LIVE, MS, PEAK, RUNNABLE, SECOND, Made,
                         write_result)

SERVER, WORKER, QUIET = "server (11)", "worker (12)", "app: quiet (21)"
STALL = 17.3  # Seconds into the run.
TASKS = ACTIVITY + SPAN + 10  # The first band of them, in a row with states.
WHEEL = """const [canvas, x, turn] = arguments, clientX = canvas.getBoundingClientRect().x + x;
    canvas.dispatchEvent(new WheelEvent("wheel", {...turn, clientX, cancelable: true}))"""


@pytest.fixture(scope="module")
def server(reading):
    """30 s of requests of 1 ms. One takes 20 ms, in `rehash`; and one sample is in `blip`."""
    made = Made(30 * SECOND, (CPU, RUNNABLE, BLOCKED))
    server, worker, quiet = made.thread(11, "server"), made.thread(12, "worker"), made.thread(21, "quiet", 20)
    stall = int(STALL * SECOND)
    made.run(server, "main serve parse", 0, 5 * SECOND)
    made.run(server, "main serve blip", 5 * SECOND, MS)
    made.run(server, "main serve parse", 5 * SECOND + MS, stall - 5 * SECOND - MS)
    made.run(server, "main serve rehash", stall, 20 * MS)
    made.run(server, "main serve parse", stall + 20 * MS, 30 * SECOND - stall - 20 * MS)
    for start in range(stall - 100 * MS, stall + 100 * MS, MS):
        if not stall < start < stall + 20 * MS:
            made.span("task", server, start, 20 * MS if start == stall else MS, "request")
    made.run(worker, "start work", 0, 10 * SECOND)
    made.block(worker, "start work take_lock c_futex", 10 * SECOND, 750 * MS, wait="lock or condition",
               lock="table_lock")
    made.run(worker, "start work", 10750 * MS, 250 * MS)
    made.span("running", worker, 11 * SECOND, 1 * MS, "5000", "summed-over")
    made.span("blocked", worker, 11 * SECOND + MS, 4 * MS, "5000", "summed-over")
    made.samples(worker, "start work poll", 11 * SECOND, 4_000_000, BLOCKED, labels=[("basis", "estimated")])
    made.span("task", quiet, 2 * SECOND, 3 * SECOND, "inner")
    made.span("task", quiet, SECOND, 8 * SECOND, "outer")
    for number in range(3):
        made.span("mark", EVERY_THREAD, 20 * SECOND + number * 300 * MS, 0, f"checkpoint number {number}")
    made.power(0, 10 * SECOND, 40)
    made.power(20 * SECOND, 10 * SECOND, 80)
    return write_result(reading, "server", made)


@pytest.fixture(scope="module")
def page(server):
    return server.write("report", "html").rename(server.path.with_name("whole.html"))


@pytest.fixture(scope="module")
def ranks_page(reading):
    """Rank N has two threads that each run N + 1 tenths of a second, and its second then waits for the rest."""
    parts = [Made(SECOND, (CPU, RUNNABLE, BLOCKED), rank) for rank in range(2)]
    for part in parts:
        busy = (part.rank + 1) * 100 * MS
        part.run(part.thread(10, "solver"), "main solve", 0, busy)
        part.run(part.thread(11, "helper"), "start help", 0, busy)
        part.block(1, "start nap", busy, SECOND - busy)
    return write_result(reading, "job", *parts).write("report", "html")


def test_it_zooms_about_the_pointer_and_pans_and_no_view_follows(page, browser):
    browser.open(page, "view=bottom-up")
    table = browser.rows()
    browser.run(WHEEL, browser.find("#rows"), browser.x_of(20), {"deltaY": -300, "ctrlKey": True})
    assert browser.window() == pytest.approx([15, 22.5], abs=0.03)
    browser.run(WHEEL, browser.find("#rows"), 0, {"deltaX": browser.box("#rows")["width"] / 3})
    assert browser.window() == pytest.approx([17.5, 25], abs=0.03)
    browser.press("+", "a")
    assert browser.window() == pytest.approx([18.4375, 22.1875], abs=0.03)
    grab = browser.pointer_at("#axis", browser.x_of(20), 20).click_and_hold()
    browser.pointer_at("#axis", 0, 20, grab).release().perform()
    window = browser.window()
    assert window == pytest.approx([20, 23.75], abs=0.03) and browser.rows() == table
    browser.open(page, browser.fragment())
    assert browser.window() == window
    browser.press(*"d" * 12)
    assert browser.window() == pytest.approx([26.25, 30], abs=0.03)
    browser.press("w")
    assert browser.window() == [0, 30]


def test_a_search_lights_up_one_millisecond_of_30_seconds_and_leads_to_its_sample(page, browser):
    browser.open(page, "view=bottom-up")
    assert browser.columns_in("#rows", browser.y_of(SERVER) + 2, "found") == []
    browser.press("/", "blip ", Keys.ENTER)
    lit = browser.columns_in("#rows", browser.y_of(SERVER) + 2, "found")
    assert 3 <= len(lit) <= 4 and lit[1] == pytest.approx(browser.x_of(5), abs=1)
    assert browser.columns_in("#rows", browser.y_of(WORKER) + 2, "found") == []
    browser.press("n")
    assert browser.window() == pytest.approx([4.9995, 5.0015], abs=1e-5)
    assert browser.text("#selection").startswith("0.001 s of CPU time") and browser.rows()[0][::4] == ["100.0%", "blip"]
    browser.press(Keys.ESCAPE)
    assert browser.tip(SERVER, 5.0005) == [
        "1 sample: 1 ms of CPU time", f"{SERVER}, from 5.0000 s to 5.0010 s", "blip", "serve", "main"]
    assert browser.tip(SERVER, 5.0013)[2] == "parse"


def test_the_longest_of_many_tasks_is_found_first_and_the_views_say_what_it_did(page, browser):
    browser.open(page, "view=bottom-up")
    assert browser.tip(SERVER, STALL, TASKS)[0] == "Task request: 20 ms"
    browser.press("/", "request", Keys.ENTER)
    assert round(browser.x_of(STALL)) in browser.columns_in("#rows", browser.y_of(SERVER) + TASKS, "found")
    browser.press("n")
    assert browser.chosen_range() == [STALL, STALL + 0.02] and "number 1 of 181 places" in browser.text("#matched")
    browser.press(Keys.ESCAPE)
    assert browser.rows()[0][1::3] == ["0.019 s", "rehash"]  # Its last sample lies at the end of the range.


def test_a_blocked_stretch_has_its_length_and_stack_and_a_double_click_zooms_to_it(page, browser):
    browser.open(page)
    due = ["Blocked for 750 ms", f"{WORKER}, from 10.000 s to 10.750 s", "wait: lock or condition; lock: table_lock",
           "c_futex", "take_lock", "work", "start"]
    assert browser.tip(WORKER, 10.5, STATES) == due and browser.tip(WORKER, 10.2) == due
    browser.at_time(WORKER, 10.5, STATES).double_click().perform()
    assert browser.window() == [9.625, 11.125]
    assert browser.tip(WORKER, 10.9, STATES)[0] == "Running for 250 ms"


def test_states_that_were_added_up_do_not_pass_for_one_wait(page, browser):
    browser.open(page, "left=10990000&right=11010000")
    tip = browser.tip(WORKER, 11.0005, STATES)
    assert tip[0] == "Blocked for 4 ms of 5 ms" and "poll" in tip and any("an estimate" in line for line in tip)


def test_a_click_keeps_the_range_and_chooses_the_function_there(page, browser):
    browser.open(page, "view=callers&from=1000000&to=9000000")
    browser.at_time(WORKER, 3).click().perform()
    assert browser.chosen_range() == [1, 9] and browser.text("#details") == "work"
    browser.press("z")
    assert browser.window() == [0, 16]


def test_threads_are_grouped_by_process_and_one_without_samples_has_its_tasks(page, browser):
    browser.open(page, "tall=1")
    assert browser.texts("#row-names :is(span, button:last-child)") == [
        "All threads", "Package power", "Marks", "app (pid 10)", SERVER, WORKER, QUIET]
    assert [browser.tip(QUIET, 3, ACTIVITY + level * SPAN)[0] for level in (1, 2)] == [
        "Task outer: 8.000 s", "Task inner: 3.000 s"]
    browser.find("#row-names .twist").click()
    assert SERVER not in browser.texts("#row-names button")
    assert browser.tip("app (pid 10)", 20)[2] == "parse"


def test_power_is_a_track_with_its_gap(page, browser):
    browser.open(page)
    assert [browser.tip("Package power", time)[0] for time in (5, 15, 25)] == [
        "Package power: 40.0 W", "Package power: not measured", "Package power: 80.0 W"]
    drawn = browser.columns_in("#rows", browser.y_of("Package power") + 5, "counter")
    assert [drawn[0], drawn[-1]] == pytest.approx([browser.x_of(20), browser.x_of(30)], abs=2)


def test_no_label_is_printed_over_another(page, browser):
    browser.open(page, "tall=1")
    browser.run("""
        const pens = CanvasRenderingContext2D.prototype, fillText = pens.fillText;
        pens.fillText = function (text, x, y) {
            if (text !== "") labels.push([`${this.canvas.id} ${y}`, x, x + this.measureText(text).width, text]);
            fillText.call(this, text, x, y);
        };""")
    texts = set()
    for left, right in ((0, 30), (19.5, 23), (STALL - 0.01, STALL + 0.03)):
        labels = browser.driver.execute_async_script(
            "const [fragment, done] = arguments; window.labels = [];"
            "addEventListener('popstate', () => done(labels), {once: true}); location.hash = fragment",
            f"tall=1&left={left * SECOND}&right={right * SECOND}")
        labels.sort()
        assert [pair for pair in zip(labels, labels[1:]) if pair[0][0] == pair[1][0] and pair[0][2] > pair[1][1]] == []
        texts.update(label[3] for label in labels)
    assert {"checkpoint number 2", "outer", "request", "rehash"} <= texts


def test_the_stack_chart_follows_the_zoom(page, browser):
    browser.open(page, "view=stacks&left=17290000&right=17330000")
    browser.pointer_at("#stacks", browser.x_of(STALL + 0.01), 2.5 * 18).perform()
    assert browser.text("#tip strong").startswith("rehash in app: about 20")
    browser.press("c")
    assert browser.text("#details") == "rehash"


def test_the_axis_stays_in_view_over_many_rows_and_the_idlest_threads_share_one(reading, browser):
    made = Made(SECOND)
    for number in range(2003):
        made.run(made.thread(100 + number, "pool"), "start work", 0, (2 if number < 2000 else 1) * MS)
    result = write_result(reading, f"pool-{browser.driver.name}", made)
    browser.open(result.write("report", "html"), "scope=pid10/tid2099")
    axis, lanes, last = (browser.box(selector) for selector in ("#axis", "#lanes", "#row-names .chosen"))
    assert 0 < axis["top"] < axis["bottom"] <= lanes["top"] <= last["top"] < lanes["bottom"]
    assert browser.tip("pool (2099)", 0.001)[2:] == ["work", "start"]
    assert browser.texts("#row-names button")[-1] == "3 other threads" and "2,000 busiest" in browser.text("#limits")


def test_beyond_its_size_the_page_adds_samples_up_keeps_the_longest_spans_and_says_so(server, browser):
    browser.open(server.write("report", "html", "--page-samples", 500), "view=bottom-up")
    limits = browser.text("#limits")
    assert "keeps 500 single samples" in limits and "steps of 160 ms" in limits and "--time-filter" in limits
    assert "Of 186 tasks and other spans, the timeline has the 100 longest, and so all above 1 ms" in limits
    assert {row[4]: row[1] for row in browser.rows() if row[1]} == {
        "parse": "29.979 s", "work": "10.250 s", "rehash": "0.020 s", "blip": "0.001 s"}
    assert browser.tip(SERVER, STALL, TASKS)[0] == "Task request: 20 ms"
    assert browser.tip(WORKER, 10.5, STATES)[0] == "Blocked for 750 ms"
    browser.press("/", "blip", Keys.ENTER, "n")
    assert browser.chosen_range() == [4.96, 5.12]


def test_a_page_of_a_time_filter_has_the_figures_of_that_time_and_says_so(server, browser):
    browser.open(server.write("report", "html", "--time-filter", "10.5:12"))
    assert browser.window() == [10.5, 12] and "only a part of the run: from 10.5 s, until 12 s" in browser.text()
    browser.choose("#choice", "wait time")
    assert browser.text("#selection") == "0.254 s of wait time, from 10.5 s, until 12 s"
    browser.click_text("Threading")
    assert "of what the page holds (from 10.5 s, until 12 s)" in browser.text() and "whole run" not in browser.text()


def test_a_rank_with_several_threads_can_be_chosen_and_ranks_follow_the_weight(ranks_page, browser):
    browser.open(ranks_page, "view=ranks")
    assert browser.texts("#row-names .group button:last-child") == [
        "All threads", "rank 0: app (pid 10)", "rank 1: app (pid 10)"]
    assert [row[1:3] for row in browser.rows("main table:first-of-type")] == [["1", "0.400 s"], ["0", "0.200 s"]]
    browser.choose("#choice", "wait time")
    assert [row[1:3] for row in browser.rows("main table:first-of-type")] == [["0", "0.900 s"], ["1", "0.800 s"]]
    assert "by wait time" in browser.text(".caption")
    browser.click_text("Choose")
    assert browser.text("#selection") == "0.900 s of wait time, rank 0: app (pid 10)"
    browser.choose("#choice", "CPU time")
    browser.choose("#thread", "rank 1: app (pid 10)")
    assert [(row[0], row[-1]) for row in browser.rows("main table:first-of-type")] == [
        ("0.400 s", "rank 1: app (pid 10)"), ("0.200 s", "solver (10)"), ("0.200 s", "helper (11)")]
    browser.click_text("solve")
    assert browser.text("#details") == "solve"


def test_a_long_table_of_a_report_opens_on_request(reading, browser):
    parts = [Made(SECOND, rank=rank) for rank in range(20)]
    for part in parts:
        part.run(part.thread(10, "app"), "main", 0, MS)
    browser.open(write_result(reading, f"many-{browser.driver.name}", *parts).write("report", "html"), "view=ranks")
    browser.click_text("Show 4 more rows")
    browser.press("t")
    assert len(browser.rows("main table:first-of-type")) == 20


def test_the_heaps_weights_are_offered_in_bytes(reading, browser):
    made = Made(SECOND, (ALLOCATED, PEAK, LIVE, FREED))
    thread = made.thread(10, "app")
    made.samples(thread, "cache", 100 * MS, 1 << 20, ALLOCATED)
    made.samples(thread, "scratch", 500 * MS, 3 << 20, ALLOCATED)
    made.samples(thread, "scratch", 600 * MS, 3 << 20, FREED)
    made.samples(thread, "scratch", 700 * MS, 2 << 20, ALLOCATED)
    browser.open(write_result(reading, f"heap-{browser.driver.name}", made).write("report", "html"), "view=bottom-up")
    assert browser.text("#selection") == "4.0 MiB of heap at the peak"
    assert browser.tip("app (10)", 0.5)[::2] == ["1 sample: 3.0 MiB of heap allocated", "scratch"]
    browser.choose("#choice", "heap at the end")
    browser.drag_timeline(0.05, 0.2)
    assert browser.text("#selection") == "3.0 MiB of heap at the end, which no range narrows"
    browser.choose("#choice", "heap allocated")
    assert browser.rows()[0][1::3] == ["1.0 MiB", "cache"]


def test_the_keyboard_moves_the_range(page, browser):
    browser.open(page)
    browser.press("r", Keys.RIGHT, Keys.RIGHT)
    ActionChains(browser.driver).key_down(Keys.SHIFT).send_keys(Keys.RIGHT).key_up(Keys.SHIFT).perform()
    assert browser.chosen_range() == pytest.approx([1.5, 4.5], abs=1e-5)
