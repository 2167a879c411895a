"""Names cards and adapters from what wgpu and Vulkan report."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from farm.model.adapter import Adapter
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
        id=f"{host}/{card}/{_slug(info['backend_type'])}/{_slug(driver) or 'driver'}",
        card=f"{host}/{card}",
        host=host,
        vendor=_vendor(info),
        device=info["device"],
        driver=driver or "unknown",
        backend=info["backend_type"],
        software=is_software(info),
        labels=dict(labels),
    )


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
    return f"{_slug(_vendor(info))}-{device_id:04x}-{place}"


def _vendor(info: Info) -> str:
    named = next((vendor for vendor in _VENDORS.values() if info["device"].startswith(vendor)), "unknown")
    return _VENDORS.get(info["vendor_id"], named)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower()).strip("-")
