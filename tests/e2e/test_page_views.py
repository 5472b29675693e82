"""The page's tables and flame graph, on made results in which every figure is known."""

import pytest
from selenium.webdriver import Keys

from browser import FLAME_ROW, WINDOW
from made_result import BLOCKED, CPU, MS, RUNNABLE, SECOND, Made, write_result

NAME = 4
LONG = "std::map<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, std::vector<hidden_type> >"
AREAS = [f"<geometry::shapes::two_dimensional::{shape} as geometry::measure::HasSurface>::area"
         for shape in ("Circle", "Square")]
WORKS = [f"work<{LONG}, {kind}>" for kind in ("float", "double")]
HUGE = "waiter<" + "std::vector<int>, " * 80 + "int>"
ALIKE = [*AREAS, *WORKS, "work<int>", "work<long>", "scale(int)", "scale(double)"]


def program(is_reversed=False):
    """One second, whose samples come in either order."""
    made = Made(3 * SECOND, (CPU, RUNNABLE, BLOCKED))
    thread = made.thread(10, "app")
    runs = [("main load parse c_copy", 300), ("main solve walk walk walk leaf", 250),
            ("main solve walk step walk", 100), ("main solve c_copy", 50), ("main report hidden_type_of", 60),
            *((["main", "shapes", name], 30) for name in ALIKE)]
    start = 0
    for stack, milliseconds in reversed(runs) if is_reversed else runs:
        made.run(thread, stack, start, milliseconds * MS)
        start += milliseconds * MS
    made.block(thread, ["main", HUGE, "c_futex"], SECOND + MS, SECOND, wait="sleep")
    return made


@pytest.fixture(scope="module")
def result(reading):
    return write_result(reading, "program", program())


@pytest.fixture(scope="module")
def page(result):
    return result.write("report", "html").rename(result.path.with_name("program-whole.html"))


@pytest.fixture(scope="module")
def other_run(reading):
    return write_result(reading, "reversed", program(is_reversed=True)).write("report", "html")


@pytest.fixture(scope="module")
def extremes(reading):
    """A stack of 600 frames, and 300 callees that together take a tenth of the time."""
    made = Made(3 * SECOND)
    thread = made.thread(10, "app")
    made.run(thread, ["main", *(f"level{depth}" for depth in range(600))], 0, 2700 * MS)
    for number in range(300):
        made.run(thread, f"main tiny{number}", (2700 + number) * MS, MS)
    return write_result(reading, "extremes", made).write("report", "html")


@pytest.fixture
def resizing(browser):
    yield browser
    browser.resize(WINDOW[0])


def names(browser, selector="main"):
    return [text.lstrip("▸▾") for text in browser.texts(f"{selector} td.name")]


def place(browser):
    return names(browser), browser.texts("main .cursor .name")


def test_the_function_and_open_rows_outlast_back_a_theme_a_resize_and_another_runs_page(page, other_run, resizing):
    browser = resizing
    browser.open(page, "theme=light")
    browser.press("3", Keys.RIGHT, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.DOWN)
    chosen = place(browser)
    assert chosen[0][:5] == ["c_copy", "parse", "solve", "main", "leaf"] and chosen[1] == ["main"]
    browser.press(Keys.UP)
    chosen = place(browser)
    browser.press("c")
    assert browser.text("#details") == "solve"
    browser.back()
    assert place(browser) == chosen
    browser.press("t")
    browser.resize(1024)
    assert place(browser) == chosen
    fragment = browser.fragment()
    assert "function=solve" in fragment
    browser.open(other_run, fragment)
    assert (place(browser)[0][:5], place(browser)[1]) == (chosen[0][:5], chosen[1])
    browser.click_text("Callers and callees")
    assert browser.text("#details") == "solve"


def test_a_link_to_a_function_that_the_page_lacks_shows_no_other(page, browser):
    browser.open(page, "view=callers&function=gone")
    assert "no function gone" in browser.text() and browser.rows() == []


def test_a_search_finds_each_name_as_it_is_shown_and_hidden_parts_only_failing_that(page, browser):
    browser.open(page, "view=bottom-up")
    search = ("const box = document.getElementById('search'); box.value = arguments[0];"
              "box.dispatchEvent(new Event('input'))")
    for name in [name for name in names(browser) if "<" in name or "(" in name]:
        browser.run(search, f"{name} ")
        assert names(browser) == [name]
    browser.run(search, "hidden_type")
    assert names(browser) == ["hidden_type_of"]
    browser.run(search, WORKS[0])
    assert len(names(browser)) == 1 and "in hidden parts of names" in browser.text("#matched")
    browser.run(search, "nowhere(")
    assert browser.text("#matched") == "Nothing matches"


def test_a_search_opens_the_ways_to_its_matches_in_the_trees(page, browser):
    browser.open(page, "view=top-down&search=copy")
    assert names(browser) == ["main", "solve", "c_copy", "load", "parse", "c_copy"]
    browser.open(page, "view=callers&function=c_copy&search=load")
    assert names(browser, "#callers") == ["parse", "load"]
    browser.open(page, "view=callers&function=main&search=step")
    assert names(browser, "#callees") == ["solve", "walk", "step"]


@pytest.mark.parametrize("width", (1024, 1440))
def test_templates_and_overloads_can_be_told_apart_and_read(page, resizing, width):
    browser = resizing
    browser.resize(width)
    browser.open(page, "view=callers&function=shapes")
    cells = browser.run("return Array.from(document.querySelectorAll('#callees .name'), "
                        "(cell) => [cell.title, cell.textContent, cell.offsetWidth, cell.offsetHeight])")
    assert sorted(cell[0] for cell in cells) == sorted(f"{name} in app" for name in ALIKE)
    shown = {title.removesuffix(" in app"): text for title, text, _, _ in cells}
    for name, word in zip(ALIKE, ("Circle", "Square", "float", "double", "int", "long", "int", "double")):
        assert word in shown[name]
    assert all(wide > 230 and high < 65 for _, _, wide, high in cells)
    for view in ("Callers and callees", "Bottom-up", "Threading"):
        browser.click_text(view)
        assert browser.run("return Array.from(document.querySelectorAll('main .scroll'))"
                           ".every((pane) => pane.scrollWidth <= pane.clientWidth)"), view
    titles = browser.run("return Array.from(document.querySelectorAll('main [title]'), (one) => one.title)")
    assert any(HUGE in title for title in titles)


def test_callers_show_recursion_as_the_report_does(page, result, browser):
    browser.open(page, "view=callers&function=walk")
    due = result.report("callers", "--function", "walk")
    for pane, table, known in (("#callers", "rows", {"solve": 0.35, "walk": 0.25, "step": 0.1}),
                               ("#callees", "callees", {"walk": 0.25, "leaf": 0.25, "step": 0.1})):
        rows = browser.run("return Array.from(document.querySelectorAll(arguments[0] + ' tr[aria-level=\"1\"]'), "
                           "(row) => [row.lastChild.textContent, row.cells[1].textContent])", pane)
        found = {name.lstrip("▸▾").replace(" (recursion)", ""): float(seconds[:-2]) for name, seconds in rows}
        assert found == known == {row["function"]: row["seconds"] for row in due[table]}
        assert "walk (recursion)" in names(browser, pane)
    assert "is recursive" in browser.text("#callers")


def test_a_double_click_zooms_once_and_s_is_of_the_box_under_the_pointer(page, browser):
    browser.open(page, "view=flame")
    browser.at_flame(0.5, 2).double_click().perform()
    assert browser.text("#details").endswith(": load in app")
    browser.back()
    assert browser.find("#zoom-out").get_property("disabled")
    browser.at_flame(0.6, 2).click().perform()
    browser.at_flame(0.5, 3).perform()
    browser.press("s")
    assert browser.text("#details") == "parse"


def test_a_sort_is_of_its_own_view(page, browser):
    browser.open(page, "view=bottom-up")
    browser.click_text("Function")
    assert names(browser) == sorted(names(browser))
    browser.click_text("Summary")
    assert names(browser)[:3] == ["c_copy", "leaf", "walk"]
    browser.click_text("Top-down")
    assert names(browser)[:2] == ["main", "solve"]


def test_the_cursor_is_seen_in_the_dark_and_tab_comes_back_to_it(page, browser):
    def lightness(selector, colour):
        return browser.run("return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
                           ".match(/\\d+/g).slice(0, 3).reduce((sum, value) => sum + value / 3, 0)", selector, colour)

    browser.open(page, "theme=dark")
    browser.press("3", Keys.DOWN, Keys.DOWN)
    assert lightness(".cursor", "outlineColor") > lightness("body", "backgroundColor") + 100
    browser.find("[name=sort-module]").send_keys(Keys.TAB)
    assert browser.run("return document.activeElement.querySelector('.name').title") == "walk in app"
    browser.press("2", Keys.DOWN, "t", "t")
    assert browser.text("#details").endswith("0.250 s: walk in app")
    # A light line for the page around the box, and a dark one for the box itself.
    assert lightness(".cursor", "outlineColor") > 150 and lightness(".cursor", "boxShadow") < 30


def test_narrow_boxes_are_marked_and_no_depth_is_cut(extremes, browser):
    browser.open(extremes, "view=flame&search=tiny299")
    lit = browser.columns_in("#flame", 2.5 * FLAME_ROW, "found")
    assert len(lit) == pytest.approx(browser.box("#flame")["width"] / 10, abs=2)
    browser.at_flame(0.95, 2).perform()
    assert browser.text("#details").startswith("10.0%, 0.300 s: 300 functions too narrow to draw")
    browser.open(extremes, "view=flame&function=level599&search=level599")
    assert browser.text("#details").endswith(": level599 in app")
    assert browser.columns_in("#flame", browser.box("#flame")["height"] - 2, "found")


def test_a_long_table_says_how_many_more_it_has_and_the_keyboard_reaches_them(extremes, browser):
    browser.open(extremes, "search=tiny")
    browser.press("3", Keys.END)
    assert browser.text(".cursor") == "Show more of 100 others"
    browser.press(Keys.ENTER, "t")
    assert len(names(browser)) == 300


def test_the_hint_for_missing_code_names_the_function(extremes, browser):
    browser.open(extremes, "view=code&function=tiny7")
    assert browser.text("main .note").endswith("extremes --function tiny7")


def test_samples_can_be_counted(result, browser):
    browser.open(result.write("report", "html", "--weight", "samples"))
    assert browser.text("#selection") == "1,000 samples of cpu-clock"
    browser.choose("#choice", "wall time")
    assert browser.text("#selection") == "2.000 s of wall time"


def test_the_call_stack_mode_holds_in_the_page(result, browser):
    browser.open(result.write("report", "html", "--call-stack-mode", "user-only"))
    assert names(browser)[0] == "parse" and "c_copy" not in browser.text() and "user-only" in browser.text()


def test_nothing_to_show_has_its_cause(page, result, browser):
    browser.open(result.write("report", "html", "--filter", "function=absent"), "view=flame")
    assert "leave none of this result's samples" in browser.text() and "no sample matches 'absent'" in browser.text()
    browser.open(page, "view=flame&from=1200000&to=1500000")
    assert "no samples of CPU time from 1.200 s to 1.500 s" in browser.text()
    browser.click_text("Show wait time")
    assert browser.text("#selection").startswith("0.300 s of wait time")


def test_a_file_that_is_cut_short_or_damaged_says_so(page, browser, tmp_path):
    whole = page.read_bytes()
    data = whole.index(b'id="payload"') + 100
    cuts = {"style": whole.index(b"--accent"), "script": whole.index(b"class Timeline"), "data": data}
    for name, cut in cuts.items():
        (tmp_path / f"{name}.html").write_bytes(whole[:cut])
        browser.visit((tmp_path / f"{name}.html").as_uri())
        browser.wait_for("return document.body.innerText.includes(arguments[0])",
                         "shown: its file is cut short" if name == "data" else "its file is cut short")
    (tmp_path / "damaged.html").write_bytes(whole[:data] + whole[data + 400:])
    browser.visit((tmp_path / "damaged.html").as_uri())
    browser.wait_for("return document.body.innerText.includes('its data is damaged')")
