import platform

from farm.runtimes.wgpu.identity import identify, name_cards, with_system_version
from farm.runtimes.wgpu.vulkan import VulkanDevice, vulkan_devices
from tests.support.bench import offer

FIRST = VulkanDevice(0x10DE, 0x2335, "NVIDIA H200", "0000:1b:00.0")
SECOND = FIRST._replace(place="0000:43:00.0")


def info(**fields):
    return {
        "vendor": "NVIDIA",
        "device": "NVIDIA H200",
        "description": "580.178",
        "vendor_id": 0x10DE,
        "device_id": 0x2335,
        "adapter_type": "DiscreteGPU",
        "backend_type": "Vulkan",
        **fields,
    }


def test_identical_cards_are_told_apart_whatever_their_order():
    assert name_cards([info(), info()], [FIRST, SECOND]) == ["nvidia-2335-0000:1b:00.0", "nvidia-2335-0000:43:00.0"]
    assert name_cards([info(), info()], [SECOND, FIRST]) == ["nvidia-2335-0000:43:00.0", "nvidia-2335-0000:1b:00.0"]
    assert name_cards([info(backend_type="Metal")] * 2, []) == ["nvidia-2335-0", "nvidia-2335-1"]


def test_a_card_keeps_its_name_across_drivers_and_back_ends():
    opengl = info(backend_type="OpenGL", device_id=0, device="NVIDIA H200/PCIe/SSE2", vendor="")
    infos = [info(), info(description="590.1"), opengl]
    cards = name_cards(infos, [FIRST, FIRST])
    adapters = [identify(each, card, "host", {}) for each, card in zip(infos, cards, strict=True)]
    assert {adapter.card for adapter in adapters} == {"host/nvidia-2335-0000:1b:00.0"}
    assert len({adapter.id for adapter in adapters}) == 3


def test_software_adapters_are_one_card_and_say_so():
    swiftshader = info(adapter_type="CPU", vendor="SwiftShader driver", description="", vendor_id=0x1AE0)
    assert name_cards([swiftshader, info(adapter_type="CPU")], []) == ["cpu", "cpu"]
    adapter = identify(swiftshader, "cpu", "host", {})
    assert (adapter.software, adapter.vendor, adapter.driver) == (True, "Google", "SwiftShader driver")


def test_vulkan_reports_the_device_that_wgpu_does():
    assert offer().adapter.device in [device.name for device in vulkan_devices() if device.place.strip("0")]


def test_metal_takes_the_version_of_macos_and_keeps_its_id_and_series(monkeypatch):
    plain = identify(info(backend_type="Metal", vendor="", description=""), "card", "mac", {})
    monkeypatch.setattr(platform, "mac_ver", lambda: ("15.1", (), "arm64"))
    before = with_system_version(plain)
    monkeypatch.setattr(platform, "mac_ver", lambda: ("15.2", (), "arm64"))
    after = with_system_version(plain)
    assert (before.id, before.lasting_driver) == ("mac/card/metal/driver", "unknown")
    assert before.driver.startswith("Metal macOS 15.1") and before.build != after.build
    assert after.tagged(after.build[:6]).lasting_driver.startswith("Metal macOS 15.2")
