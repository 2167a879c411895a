"""Opens pages in Chromium: a file with no network, or the pages of a test's own server."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def browsing(allowed, width=1400, height=1000, webgpu=False, **options):
    """Gives a blank page, and fails if it raised an error or asked for an address that starts with none `allowed`."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    problems = []

    def note(message):
        # The status of a page itself is for the test to judge.
        if message.type == "error" and "the server responded with a status" not in message.text:
            problems.append(message.text)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET + ["--enable-unsafe-webgpu"] * webgpu)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", note)
        page.on("request", lambda request: request.url.startswith(("data:", *allowed)) or problems.append(request.url))
        yield page
        browser.close()
    assert problems == []


@contextmanager
def opened(path, width=1400, height=1000, webgpu=False):
    with browsing(["file:"], width, height, webgpu, offline=True) as page:
        page.goto(path.resolve().as_uri())
        yield page
