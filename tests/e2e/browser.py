"""Opens a page in headless Chromium or Firefox, and uses it as a person would."""

import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

FLAME_ROW = 18
WINDOW = (1280, 900)
# Where the bands lie in a thread's row of the timeline, and how high that of a span is.
ACTIVITY, STATES, SPAN = 9, 22, 15
WATCH_ERRORS = "window.failures = []; addEventListener('error', (event) => failures.push(event.message))"


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "host-resolver-rules=MAP * ~NOTFOUND",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=webdriver.chrome.service.Service(shutil.which("chromedriver")), options=options)


def start_firefox(geckodriver):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    options.set_capability("moz:debuggerAddress", False)
    options.set_preference("network.dns.disabled", True)
    for feature in ("network.captive-portal-service.enabled", "network.connectivity-service.enabled",
                    "dom.push.connection.enabled", "app.normandy.enabled", "extensions.update.enabled",
                    "media.gmp-manager.updateEnabled", "datareporting.policy.dataSubmissionEnabled"):
        options.set_preference(feature, False)
    service = webdriver.firefox.service.Service(str(geckodriver), log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.driver.implicitly_wait(60)  # The page draws a view in an event of its own.
        self.driver.set_window_size(*WINDOW)
        self.failures = []

    def visit(self, address):
        self.failures += self.run("return window.failures ?? []")
        self.driver.get("about:blank")
        self.driver.get(address)
        self.run(WATCH_ERRORS)

    def wait_for(self, script, *arguments):
        return WebDriverWait(self.driver, 60, poll_frequency=0.02).until(lambda _: self.run(script, *arguments))

    def open(self, path, fragment=""):
        """Returns the milliseconds until the page could be used."""
        self.visit(f"{path.as_uri()}#{fragment}")
        self.wait_for("return document.querySelector('main').childElementCount")
        ready = self.run("return document.body.dataset.ready")
        assert ready, self.text()
        return float(ready)

    def errors(self):
        """Since it was last asked. Only Chromium also gives its console."""
        console = self.driver.get_log("browser") if self.driver.name != "firefox" else []
        found, self.failures = self.failures + self.run("return window.failures?.splice(0) ?? []"), []
        return found + [entry["message"] for entry in console if entry["level"] == "SEVERE"]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        """Waits until all that the page has put off to its next frame is drawn."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def fragment(self):
        """The page writes it after a short delay, and a later timer with a longer one comes after that."""
        return self.driver.execute_async_script("setTimeout(() => arguments[0](location.hash.slice(1)), 160)")

    def back(self):
        self.driver.execute_async_script(
            "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()")

    def resize(self, width, height=WINDOW[1]):
        self.driver.set_window_size(width, height)
        self.wait_for("return innerWidth === arguments[0]", width)
        self.settle()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.find(selector).get_attribute("textContent")

    def texts(self, selector):
        return self.run("return Array.from(document.querySelectorAll(arguments[0]), (one) => one.textContent)",
                        selector)

    def rows(self, selector="main"):
        return self.run("return Array.from(document.querySelectorAll(arguments[0] + ' tbody tr'), "
                        "row => Array.from(row.cells, cell => cell.textContent.replace(/^[▸▾]/, '')))", selector)

    def with_text(self, text, selector="main span, button"):
        found = self.run("return Array.from(document.querySelectorAll(arguments[0]))"
                         ".find((one) => one.textContent === arguments[1] && one.childElementCount === 0)",
                         selector, text)
        assert found, f"there is no '{text}'"
        return found

    def click_text(self, text):
        self.with_text(text).click()

    def choose(self, selector, text):
        options = self.find(selector).find_elements(By.TAG_NAME, "option")
        options[[label.strip() for label in self.texts(f"{selector} option")].index(text)].click()
        self.run("document.activeElement.blur()")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.find(selector))

    def pointer_at(self, selector, x, y, actions=None):
        """`x` and `y` are pixels from the element's corner."""
        box = self.box(selector)
        actions = actions or ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(box["x"] + x), round(box["y"] + y))
        return actions

    def at_flame(self, share, depth):
        return self.pointer_at("#flame", share * self.box("#flame")["width"], (depth + 0.5) * FLAME_ROW)

    def columns_in(self, canvas, y, colour):
        """The pixels of a canvas's line that have one of the theme's colours."""
        self.settle()
        return self.run("""
            const [canvas, y, name] = arguments;
            const line = canvas.getContext("2d").getImageData(0, y, canvas.width, 1).data;
            const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
            const due = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
            return [...Array(canvas.width).keys()].filter(
                (x) => line[4 * x + 3] === 255 && due.every((value, at) => line[4 * x + at] === value));""",
                        self.find(canvas), y, colour)

    # The timeline. Times are in seconds, and a row goes by its name.

    def window(self):
        self.settle()
        return [float(time) for time in re.findall(r"([\d.]+) s", self.find("#axis").get_attribute("aria-label"))]

    def x_of(self, time):
        left, right = self.window()
        return (time - left) / (right - left) * self.box("#rows")["width"]

    def y_of(self, row):
        return self.run("return arguments[0].parentElement.getBoundingClientRect().y - "
                        "document.getElementById('rows').getBoundingClientRect().y",
                        self.with_text(row, "#row-names *"))

    def at_time(self, row, time, band=ACTIVITY, actions=None):
        return self.pointer_at("#rows", self.x_of(time), self.y_of(row) + band, actions)

    def tip(self, row, time, band=ACTIVITY):
        """The lines that pointing there shows."""
        self.at_time(row, time, band).perform()
        return self.texts("#tip:not([hidden]) :is(strong, p, li)")

    def drag_timeline(self, start, end):
        """Between two shares of what is in sight."""
        width = self.box("#rows")["width"]
        actions = self.pointer_at("#rows", start * width, ACTIVITY).click_and_hold()
        self.pointer_at("#rows", end * width, ACTIVITY, actions).release().perform()

    def chosen_range(self):
        fragment = self.fragment()
        return [int(re.search(rf"\b{key}=(\d+)", fragment)[1]) / 1e6 for key in ("from", "to")]
