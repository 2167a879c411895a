"""A guest's tab as an adapter. The head relays a Unix socket to it."""

import re
import socket

from farm.model.adapter import Adapter, Offer, driver_slug, slug
from farm.model.guest import Guest
from farm.runtimes.runtime import Device, DeviceLost
from farm.runtimes.web.channel import SocketChannel
from farm.runtimes.web.description import Description
from farm.runtimes.web.device import WebDevice

# The first match counts, because user agents name their ancestors too. On iOS, every browser has Safari's WebGPU.
_BROWSERS = (
    ("firefox", "Firefox", r"Firefox/(\d{1,4})"),
    ("chromium", "Chromium", r"Chrome/(\d{1,4})"),
    ("safari", "Safari", r"Version/(\d{1,4}(?:\.\d{1,3})?).* Safari/"),
    ("safari", "WebKit", r"AppleWebKit/(\d{1,4})"),
)
_VENDORS = {"amd": "AMD", "nvidia": "NVIDIA"}


def guest_offer(guest: Guest, described: Description, relay: str) -> Offer:
    """A stock browser names neither its device nor its driver, so the GPU's family and the browser stand for them."""
    runtime, browser = _browser(described.agent)
    vendor = _VENDORS.get(described.vendor, plain_text(described.vendor).title())
    device = plain_text(described.description) or plain_text(f"{vendor} {described.architecture}") or "unnamed GPU"
    driver = plain_text(f"{browser} {described.driver}")
    software = described.fallback or bool(re.search("swiftshader|llvmpipe|basic render", described.signature, re.I))
    card = f"{guest.id}/{'cpu' if software else slug(device.replace('.', ' '))[:60] or 'gpu'}"
    adapter = Adapter(
        id=f"{card}/{runtime}-webgpu/{driver_slug(driver)[:60]}",
        card=card,
        host=guest.id,
        vendor=vendor or "unknown",
        device=device,
        driver=driver,
        backend="WebGPU",
        runtime=runtime,
        software=software,
        # Not the name, which a selector meant for one of the farm's machines could match.
        labels={"guest": "yes"},
        guest=guest.name,
    )
    # Firefox is built on wgpu, and uses D3D12 on Windows.
    plain_atomic_access = runtime == "firefox" and "Windows" in described.agent
    capabilities = described.capabilities(software=software, plain_atomic_access=plain_atomic_access)
    return Offer(adapter=adapter, capabilities=capabilities, signature=described.signature, lock=guest.id, relay=relay)


def open_guest(offer: Offer, relay: str) -> Device:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(relay)
    except OSError:
        connection.close()
        raise DeviceLost("the guest's tab has gone") from None
    versions = {offer.adapter.runtime: offer.adapter.driver}
    return WebDevice(SocketChannel(connection), offer, versions, distant=True)


def plain_text(text: str) -> str:
    """A stranger's words on one line, without characters that a terminal obeys or that reorder their neighbours."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _browser(agent: str) -> tuple[str, str]:
    """The runtime, and the browser's name with its version."""
    for runtime, name, pattern in _BROWSERS:
        if match := re.search(pattern, agent):
            return runtime, f"{name} {match[1]}"
    return "browser", "unknown browser"
