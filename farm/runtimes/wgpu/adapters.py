"""Finds this process's adapters through wgpu."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import wgpu
from wgpu.backends.wgpu_native._ffi import ffi
from wgpu.backends.wgpu_native.extras import set_instance_extras

from farm.model.adapter import Adapter, Capabilities, Offer
from farm.runtimes.icd import driver_environment
from farm.runtimes.runtime import Device, adapter_gone
from farm.runtimes.wgpu.device import FEATURES, WgpuDevice
from farm.runtimes.wgpu.identity import identify, is_software, name_cards, with_library, with_system_version
from farm.runtimes.wgpu.libraries import build_of, driver_libraries
from farm.runtimes.wgpu.vulkan import VulkanDevice, vulkan_devices


class WgpuRuntime:
    def __init__(self, icd: str | None, opengl: bool) -> None:
        _shorten_type_lookups()
        _choose_drivers(icd, opengl)
        self._icd = icd
        self._adapters = wgpu.gpu.enumerate_adapters_sync()
        infos = [adapter.info for adapter in self._adapters]
        self._cards = name_cards(infos, [] if all(map(is_software, infos)) else vulkan_devices())

    def offers(self, host: str, labels: Mapping[str, str]) -> list[Offer]:
        return [
            self._offer(adapter, identify(adapter.info, card, host, labels), card)
            for adapter, card in zip(self._adapters, self._cards, strict=True)
        ]

    def open(self, offer: Offer) -> Device:
        # wgpu's own request for an adapter falls back to software silently.
        wanted = offer.adapter
        # A library that was built again under its old name would pass for the one that was offered.
        if not offer.library or build_of(Path(offer.library)) == wanted.build:
            for adapter, card in zip(self._adapters, self._cards, strict=True):
                found = identify(adapter.info, card, wanted.host, {})
                if (card, found.backend, found.driver) == (offer.lock, wanted.backend, wanted.plain_driver):
                    return WgpuDevice(adapter)
        raise adapter_gone(offer)

    @cached_property
    def _libraries(self) -> list[tuple[VulkanDevice, Path]]:
        return driver_libraries()

    def _offer(self, adapter: Any, identity: Adapter, card: str) -> Offer:
        info, library = adapter.info, None
        if identity.backend == "Vulkan":
            model = (info["vendor_id"], info["device_id"], info["device"])
            builds = {build_of(path): (device, path) for device, path in self._libraries if device[:3] == model}
            # Several drivers that describe the device alike cannot be told apart.
            if len(builds) == 1 and (build := next(iter(builds))):
                device, library = builds[build]
                identity = with_library(identity, build, device.driver_version)
        else:
            identity = with_system_version(identity)
        return Offer(
            adapter=identity,
            capabilities=_capabilities(adapter),
            icd=self._icd,
            library=str(library) if library else None,
            discrete=info["adapter_type"] == "DiscreteGPU",
            lock=card,
        )


def _choose_drivers(icd: str | None, opengl: bool) -> None:
    os.environ.update(driver_environment(icd))
    # Starting OpenGL takes about a second, so it is left out unless wanted.
    set_instance_extras(backends=["Vulkan"] if icd else ["Primary", "GL"] if opengl else ["Primary"])


def _capabilities(adapter: Any) -> Capabilities:
    limits = adapter.limits
    return Capabilities(
        **{field: feature in adapter.features for field, feature in FEATURES.items()},
        software=is_software(adapter.info),
        plain_atomic_access=adapter.info["backend_type"] in ("D3D12", "OpenGL"),
        max_binding_bytes=limits["max-storage-buffer-binding-size"],
        # Shaders index with 32 bits, and a float16 takes two bytes.
        max_buffer_bytes=min(limits["max-buffer-size"], 4 << 30),
        max_bindings=limits["max-storage-buffers-per-shader-stage"],
        max_workgroup_size=min(limits["max-compute-invocations-per-workgroup"], limits["max-compute-workgroup-size-x"]),
        max_workgroup_bytes=limits["max-compute-workgroup-storage-size"],
        max_groups_per_dimension=limits["max-compute-workgroups-per-dimension"],
    )


def _shorten_type_lookups() -> None:
    """Saves over a second of start-up.

    The first time that wgpu names a C type, cffi parses every typedef of the WebGPU header again: about 35 ms,
    some forty times. It only needs those that the type mentions.
    """
    parser = getattr(ffi, "_parser", None)
    # These are cffi's own internals. If they change, lookups are merely slow again.
    if parser is None or not hasattr(parser, "_declarations") or "parse_type" in vars(parser):
        return
    parse = parser.parse_type

    def parse_alone(c_type: str) -> Any:
        words = set(re.findall(r"\w+", c_type))
        everything = parser._declarations
        # Keys read "typedef Name" or "struct Name". cffi holds its lock while it parses.
        parser._declarations = {key: known for key, known in everything.items() if key.split()[-1] in words}
        try:
            return parse(c_type)
        finally:
            parser._declarations = everything

    parser.parse_type = parse_alone
