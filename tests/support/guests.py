"""Guests: stored ones, and real tabs of Chromium."""

import secrets
import shlex
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import Error, sync_playwright

from farm.model.guest import NewInvitation
from farm.runtimes.web.description import Description
from farm.runtimes.web.guest import guest_offer
from farm.store.guests import add_invitation, admit_guest

# As a stock Chrome on a phone gives it.
DESCRIPTION = {
    "vendor": "qualcomm",
    "architecture": "adreno-7xx",
    **dict.fromkeys(["device", "description", "driver", "backend"], ""),
    "fallback": False,
    "features": ["shader-f16"],
    "limits": {
        "maxBufferSize": 256 << 20,
        "maxStorageBufferBindingSize": 128 << 20,
        "maxStorageBuffersPerShaderStage": 8,
        "maxComputeInvocationsPerWorkgroup": 256,
        "maxComputeWorkgroupSizeX": 256,
        "maxComputeWorkgroupStorageSize": 16 << 10,
        "maxComputeWorkgroupsPerDimension": 65535,
    },
    "matrices": [],
    "agent": "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36",
}
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--no-proxy-server"]


def stored_guest(store, **described):
    """The offer of a new guest."""
    guest = admit_guest(store, add_invitation(store, NewInvitation()).secret, secrets.token_hex(16), "A phone")
    return guest_offer(guest, Description(**{**DESCRIPTION, **described}), "socket")


@contextmanager
def phone(folder, host):
    """Chromium on a host of tests.support.namespaces, with a profile in the folder."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the guests' tests need chromium on PATH"
    folder.mkdir(exist_ok=True)
    launcher = folder / "chromium"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*host.prefix, chromium])} "$@"\n')
    launcher.chmod(0o700)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context(
            folder / "profile",
            executable_path=launcher,
            args=[*_QUIET, "--enable-unsafe-webgpu"],
            viewport={"width": 360, "height": 740},
        )
        browser.set_default_timeout(120_000)
        yield browser
        browser.close()


def accept_invitation(page, link, name):
    """As a person does, past the warning about the head's own certificate."""
    with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
        page.goto(link)
    page.click("#details-button")
    page.click("#proceed-link")
    page.get_by_label("A name for this device").fill(name)
    page.get_by_role("button", name="Start").click()
