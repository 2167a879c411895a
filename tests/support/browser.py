"""Opens a local page in Chromium, with no network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def opened(path, width=1400, height=1000):
    """Gives the page, and fails if it raised an error or asked for anything but itself."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the report's tests need chromium on PATH"
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height}, offline=True)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        page.goto(path.resolve().as_uri())
        yield page
        browser.close()
    assert problems == []
