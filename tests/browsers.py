"""Chromium and Firefox behind one interface, and the checks of layout that every page must pass.

Playwright drives only its own build of Firefox, so the distribution's is driven by Marionette.
"""

import base64
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

DESK, PHONE = 1280, 390
PATIENCE = 120


class Browser:
    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not self.ask(f"document.readyState == 'complete' && Boolean({condition})"):
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)

    def texts(self, selector):
        return self.ask(f"[...document.querySelectorAll({selector!r})].map(one => one.innerText)")

    @contextmanager
    def turning(self):
        """What is done inside leads to another page."""
        self.ask("window.isOld = true")
        yield
        self.wait("!window.isOld")

    def follow(self, selector):
        with self.turning():
            self.click(selector)

    def focus(self, selector):
        self.ask(f"document.querySelector({selector!r}).focus()")

    def unfold(self):
        self.ask("document.querySelectorAll('details').forEach(section => section.open = true)")
        self.wait("[...document.querySelectorAll('.plot')].every(plot => plot.querySelector('svg'))")

    def off_screen(self):
        """What a reader would have to scroll sideways for."""
        return self.ask("""[document.documentElement, ...document.querySelectorAll('.table, .card, nav div')]
            .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText.slice(0, 80))""")

    def printed(self):
        """The text of each sheet, after a check that each figure lies whole and alone on one."""
        count = self.ask("""[...document.querySelectorAll('figure')].map((figure, number) => {
            figure.querySelector('h3').append(` top${number}top`);
            figure.querySelector('figcaption').append(` end${number}end`);
        }).length""")
        self.ask("""
            addEventListener('beforeprint', () => window.tooWide = [...document.querySelectorAll('.plot')]
            .filter(one => one._fullLayout.width != getComputedStyle(one).getPropertyValue('--paper-width'))
            .length)""")
        done = subprocess.run(["pdftotext", "-", "-"], input=self.pdf(), capture_output=True, check=True)
        sheets = done.stdout.decode().split("\f")
        tops, ends = (
            {int(number): place for place, text in enumerate(sheets) for number in re.findall(mark, text)}
            for mark in (r"top(\d+)top", r"end(\d+)end")
        )
        assert (tops, len(tops), self.ask("window.tooWide")) == (ends, count, 0)
        return sheets


class Chromium(Browser):
    """It also notes every error, and every request to another host."""

    def __init__(self, browser, **options):
        self.browser, self.page, self.problems = browser, browser.new_page(**options), []
        self.page.set_default_timeout(1000 * PATIENCE)
        self.page.on("pageerror", self.problems.append)
        self.page.on("console", self._logged)
        self.page.on("request", self._requested)
        self.open, self.click, self.back = self.page.goto, self.page.click, self.page.go_back

    def _logged(self, message):
        if message.type == "error" and not re.search(r"status of 40[03]", message.text):
            self.problems.append(message.text)

    def _requested(self, request):
        if not re.match(r"file:|blob:|http://127\.0\.0\.1:", request.url):
            self.problems.append(request.url)

    def ask(self, expression):
        return self.page.evaluate(f"() => ({expression})")

    @contextmanager
    def turning(self):
        with self.page.expect_navigation():
            yield

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})

    def pdf(self):
        return self.page.pdf(format="A4")


class Firefox(Browser):
    def __init__(self, marionette):
        self.marionette, self.problems = marionette, []
        self.open, self.back = marionette.navigate, marionette.go_back

    def ask(self, expression):
        return self.marionette.execute_script(f"return ({expression})", sandbox=None)

    def click(self, selector):
        self.marionette.find_element("css selector", selector).click()

    def press(self, *keys):
        from marionette_driver.keys import Keys

        sequence = self.marionette.actions.sequence("key", "keyboard")
        for key in keys:
            sequence.send_keys(getattr(Keys, key.replace("Arrow", "").upper()) if key[1:] else key)
        sequence.perform()

    def resize(self, width):
        with self.marionette.using_context("chrome"):  # a window cannot be as narrow as a phone
            self.marionette.execute_script(f"gBrowser.selectedBrowser.style.maxWidth = '{width}px'")

    def pdf(self):
        return base64.b64decode(self.marionette._send_message("WebDriver:Print", {}, key="value"))


@pytest.fixture(scope="module")
def chromium(needs):
    needs("chromium", "pdftotext")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=shutil.which("chromium")))


@pytest.fixture(scope="module")
def firefox(needs, tmp_path_factory):
    needs("firefox-esr", "pdftotext")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    marionette = Marionette(
        bin=shutil.which("firefox-esr"),
        port=port,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
        prefs={"ui.overlayScrollbars": 1, "browser.sessionhistory.max_total_viewers": 0},
    )
    try:
        marionette.start_session()
        yield Firefox(marionette)
    finally:
        marionette.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    browser = request.getfixturevalue(request.param)
    browser.resize(DESK)
    browser.problems.clear()
    yield browser
    assert browser.problems == []


only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
