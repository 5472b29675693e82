"""The HTML page of a million samples, against its targets."""

import sys
from pathlib import Path

from measure import BUILT_TESTS, MIB, ROOT, SEPIA, Row, at_most, run, size_of, spread

sys.path.insert(0, str(ROOT / "tests/e2e"))

from browser import Browser, start_chromium  # noqa: E402

# Milliseconds from an action, at the start of a frame, until the frame that shows it has been drawn.
TIMED = """const done = arguments[0];
    requestAnimationFrame(() => setTimeout(() => {
        const start = performance.now(); %s;
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    }))"""
FLAME_ZOOM = """const flame = document.getElementById("flame"), box = flame.parentElement.getBoundingClientRect();
    flame.dispatchEvent(new MouseEvent("click", {clientX: box.x + 5, clientY: box.y + 18 * %d + 9}))"""
SEARCH = 'const box = document.getElementById("search"); box.value = "%s"; box.dispatchEvent(new Event("input"))'
KEY = 'window.dispatchEvent(new KeyboardEvent("keydown", {key: "%s"}))'


def timed(browser: Browser, action: str, *arguments: object) -> list[float]:
    return [browser.driver.execute_async_script(TIMED % (action % argument)) for argument in arguments]


def page(rounds: int, _seconds: float) -> list[Row]:
    """The HTML page of a million generated samples on 50,000 stacks, in headless Chromium."""
    run(BUILT_TESTS / "report_bench", 1_000_000, 50_000, "large.db")
    making = run(SEPIA, "report", "html", "-r", "large.db", "-o", "page.html")
    loads, flame_zooms, searches, zooms, pans, lit_zooms = [], [], [], [], [], []
    browser = Browser(start_chromium())
    try:
        for _ in range(rounds):
            loads.append(browser.open(Path("page.html").resolve(), "view=flame") / 1000)
            # Near the whole run, where every step has most of the samples in sight.
            zooms += timed(browser, KEY, "+", "-", "+")
            pans += timed(browser, KEY, "a", "d", "d")
            searches += timed(browser, SEARCH, "Row[35].*7$", "step1")
            lit_zooms += timed(browser, KEY, "-", "+", "-")
            searches += timed(browser, SEARCH, "")
            flame_zooms += timed(browser, FLAME_ZOOM, 28, 30, 0)
        browser.press("/", "needle\n")
        lit = browser.columns_in("#rows", 2, "found")
        browser.press("n")
        found = browser.text("#selection").split(",")[0]
    finally:
        browser.driver.quit()
    return [at_most("Page of a million samples: size", [size_of("page.html") / MIB], " MiB", 10),
            Row("Page: making it", spread([making.wall], " s")),
            at_most("Page: until it can be used", loads, " s", 2),
            at_most("Page: a zoom of the timeline", zooms, " ms", 50),
            at_most("Page: a pan", pans, " ms", 50),
            at_most("Page: a zoom while a search lights it up", lit_zooms, " ms", 50),
            at_most("Page: a zoom of the flame graph", flame_zooms, " ms", 100),
            at_most("Page: a search", searches, " ms", 100),
            Row("Page: a search for the function of one sample", f"{len(lit)} pixels lit; n chooses {found}",
                target="found", met=bool(lit) and found == "0.001 s of CPU time")]
