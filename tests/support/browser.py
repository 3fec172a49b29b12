import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

OPEN_EVERYTHING = "document.querySelectorAll('details').forEach((one) => (one.open = true))"
HIDDEN_COLUMNS = """[...document.querySelectorAll('.table')]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent.slice(0, 80))"""


@contextmanager
def opened(path, width=1280, scheme="light", height=2000):
    """The page in Chromium. It must log no error, and load nothing but its own file."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        # No name resolves, so nothing but the file can be loaded.
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
        faults, requests = [], set()
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.goto(path.as_uri())
        try:
            yield page
        finally:
            assert faults == []
        assert requests == {path.as_uri()}


def read_through(page):
    """Open every section and scroll through. Nothing may lie out of sight to the side."""
    page.evaluate(OPEN_EVERYTHING)
    waiting = page.locator(".chart:not(.js-plotly-plot)")
    for _ in range(waiting.count()):
        if not waiting.count():
            break
        chart = page.evaluate_handle("document.querySelector('.chart:not(.js-plotly-plot)') ?? document.body")
        chart.evaluate("(chart) => chart.scrollIntoView()")
        page.wait_for_function("(chart) => !chart.matches('.chart:not(.js-plotly-plot)')", arg=chart)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert page.evaluate(HIDDEN_COLUMNS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.locator("main img, main a[href^='http'], main svg a").count() == 0


def inspect_page(path, width=1280, scheme="light"):
    """The text, and how many traces were drawn."""
    with opened(path, width, scheme) as page:
        read_through(page)
        return page.locator("main").text_content(), page.locator(".chart .main-svg .trace").count()
