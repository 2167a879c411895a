"""Opens pages in Chromium: a file with no network, or the pages of a test's own server."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import ConsoleMessage, Page, Request, sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def browsing(
    allowed: list[str], width: int = 1400, height: int = 1000, webgpu: bool = False, **options: Any
) -> Iterator[Page]:
    """Gives a blank page, and fails if it raised an error or asked for an address that starts with none `allowed`."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    problems = []

    def note(message: ConsoleMessage) -> None:
        # The status of a page itself is for the test to judge.
        if message.type == "error" and "the server responded with a status" not in message.text:
            problems.append(message.text)

    def check_address(request: Request) -> None:
        if not request.url.startswith(("data:", *allowed)):
            problems.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET + ["--enable-unsafe-webgpu"] * webgpu)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", note)
        page.on("request", check_address)
        yield page
        browser.close()
    assert problems == []


@contextmanager
def opened(path: Path, width: int = 1400, height: int = 1000, webgpu: bool = False) -> Iterator[Page]:
    with browsing(["file:"], width, height, webgpu, offline=True) as page:
        page.goto(path.resolve().as_uri())
        yield page
