"""Names cards and adapters from what wgpu and Vulkan report."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from farm.model.adapter import TAG_LENGTH, UNNAMED_DRIVER, Adapter, driver_slug, has_version, slug
from farm.model.base import content_hash
from farm.runtimes.wgpu.vulkan import VulkanDevice

Info = Mapping[str, Any]

# All of a host's software adapters share its processors, so they count as one card.
SOFTWARE_CARD = "cpu"
_VENDORS = {
    0x1002: "AMD",
    0x1010: "Imagination",
    0x106B: "Apple",
    0x10DE: "NVIDIA",
    0x13B5: "Arm",
    0x1414: "Microsoft",
    0x14E4: "Broadcom",
    0x1AE0: "Google",
    0x5143: "Qualcomm",
    0x8086: "Intel",
    0x10005: "Mesa",
}


def is_software(info: Info) -> bool:
    return bool(info["adapter_type"] == "CPU")


def name_cards(infos: Sequence[Info], vulkan: Sequence[VulkanDevice]) -> list[str]:
    """The card behind each adapter, without the host's name."""
    seen: Counter[tuple[Any, ...]] = Counter()
    cards = []
    for info in infos:
        model = (info["backend_type"], info["vendor_id"], info["device_id"], info["device"], info["description"])
        cards.append(SOFTWARE_CARD if is_software(info) else _card(info, seen[model], vulkan))
        seen[model] += 1
    return cards


def identify(info: Info, card: str, host: str, labels: Mapping[str, str]) -> Adapter:
    # wgpu's `vendor` is the driver's name, and `description` its version. Either may be empty.
    name, version = info["vendor"], info["description"]
    driver = version if name.lower() in version.lower() else f"{name} {version}".strip()
    return Adapter(
        id=f"{host}/{card}/{slug(info['backend_type'])}/{driver_slug(driver)}",
        card=f"{host}/{card}",
        host=host,
        vendor=_vendor(info),
        device=info["device"],
        driver=driver or UNNAMED_DRIVER,
        backend=info["backend_type"],
        software=is_software(info),
        labels=dict(labels),
    )


def with_library(adapter: Adapter, build: str, version: str) -> Adapter:
    """`version` is the one that Vulkan gives. SwiftShader's has been 5.0.0 for years, so the build is added to it."""
    if has_version(adapter.driver):
        return adapter.model_copy(update={"build": build})
    return _versioned(adapter, f"{version}+{build[:TAG_LENGTH]}", build)


def with_system_version(adapter: Adapter) -> Adapter:
    """A driver with neither a version nor a library of its own, such as Metal, comes with the operating system."""
    if has_version(adapter.driver):
        return adapter
    macos = platform.mac_ver()[0]
    system = f"macOS {macos}" if macos else f"{platform.system()} {platform.release()}"
    # `platform.version` changes with updates that leave the release as it is.
    build = content_hash(f"{system} {platform.version()}".encode())[:12]
    return _versioned(adapter, f"{system}+{build[:TAG_LENGTH]}", build)


def _versioned(adapter: Adapter, version: str, build: str) -> Adapter:
    name = adapter.backend if adapter.driver == UNNAMED_DRIVER else adapter.driver
    return adapter.model_copy(update={"driver": f"{name} {version}", "reported_driver": adapter.driver, "build": build})


def _card(info: Info, ordinal: int, vulkan: Sequence[VulkanDevice]) -> str:
    same_vendor = [device for device in vulkan if device.vendor_id == info["vendor_id"]]
    if info["device_id"]:
        matches = [device for device in same_vendor if device.device_id == info["device_id"]]
    else:
        # OpenGL gives no device id, only a name that starts much like Vulkan's.
        matches = [device for device in same_vendor if device.name.split(" (")[0] in info["device"]] or same_vendor
    places = list(dict.fromkeys((device.device_id, device.place) for device in matches))
    # Without Vulkan, order is all that tells identical cards apart.
    device_id, place = places[ordinal % len(places)] if places else (info["device_id"], str(ordinal))
    return f"{slug(_vendor(info))}-{device_id:04x}-{place}"


def _vendor(info: Info) -> str:
    named = next((vendor for vendor in _VENDORS.values() if info["device"].startswith(vendor)), "unknown")
    return _VENDORS.get(info["vendor_id"], named)
