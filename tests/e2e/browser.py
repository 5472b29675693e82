"""Opens a page in headless Chromium, and uses it as a person would."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

FLAME_ROW = 18
TIMELINE_NAMES, TIMELINE_AXIS, TIMELINE_LANE = 190, 18, 22


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                     "disable-component-update", "disable-sync", "window-size=1280,900",
                     "host-resolver-rules=MAP * ~NOTFOUND", *(["no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.driver.implicitly_wait(60)  # The page draws a view in an event of its own.

    def visit(self, address):
        self.driver.get("about:blank")
        self.driver.get(address)

    def open(self, path, fragment=""):
        """Returns the milliseconds until the page could be used."""
        self.visit(f"{path.as_uri()}#{fragment}")
        wait = WebDriverWait(self.driver, 60, poll_frequency=0.02)
        wait.until(lambda _: self.run("return document.querySelector('main').childElementCount"))
        ready = self.run("return document.body.dataset.ready")
        assert ready, self.text()
        return float(ready)

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.find(selector).get_attribute("textContent")

    def rows(self, selector="main"):
        return self.run("return Array.from(document.querySelectorAll(arguments[0] + ' tbody tr'), "
                        "row => Array.from(row.cells, cell => cell.textContent.replace(/^[▸▾]/, '')))", selector)

    def click_text(self, text):
        next(found for found in self.driver.find_elements(By.CSS_SELECTOR, "main span, button")
             if found.get_attribute("textContent") == text).click()

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def pointer_at(self, selector, x, y, actions=None):
        """`x` and `y` are pixels from the element's corner."""
        box = self.run("return arguments[0].getBoundingClientRect()", self.find(selector))
        actions = actions or ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(box["x"] + x), round(box["y"] + y))
        return actions

    def at_flame(self, share, depth):
        return self.pointer_at("#flame", share * self.find("#flame").size["width"], (depth + 0.5) * FLAME_ROW)

    def drag_timeline(self, start, end):
        """Between two shares of the run."""
        width = self.find("#lanes canvas").size["width"] - TIMELINE_NAMES
        actions = self.pointer_at("#lanes canvas", TIMELINE_NAMES + start * width, 28).click_and_hold()
        self.pointer_at("#lanes canvas", TIMELINE_NAMES + end * width, 28, actions).release().perform()

    def at_lane(self, lane, x):
        return self.pointer_at("#lanes canvas", x, TIMELINE_AXIS + (lane + 0.5) * TIMELINE_LANE)
