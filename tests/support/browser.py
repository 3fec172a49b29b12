import shutil

import pytest
from playwright.sync_api import sync_playwright


def inspect_page(path, width=1280, scheme="light"):
    """Open every section and scroll through. Returns the text, and how many charts were drawn."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        # No name resolves, so nothing but the file can be loaded.
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page(viewport={"width": width, "height": 2000}, color_scheme=scheme)
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        while (waiting := page.locator(".chart:not(.js-plotly-plot)")).count() and not faults:
            waiting.first.evaluate("(chart) => chart.scrollIntoView()")
            page.wait_for_timeout(50)
        assert faults == []
        assert requests == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("main img, main a[href^='http'], main svg a").count() == 0
        return page.locator("main").text_content(), page.locator(".chart .main-svg .trace").count()
