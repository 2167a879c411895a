"""Finds this process's adapters. A process can choose its drivers and back ends only once."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from farm.model.adapter import Capabilities, Offer
from farm.model.errors import FarmError
from farm.runtimes.wgpu.identity import identify, is_software, name_cards
from farm.runtimes.wgpu.type_lookup import shorten_type_lookups
from farm.runtimes.wgpu.vulkan import vulkan_devices

FEATURES = {"f16": "shader-f16", "subgroups": "subgroup", "timestamps": "timestamp-query"}


def find_adapters(host: str, labels: Mapping[str, str], icd: str | None, opengl: bool) -> list[tuple[Offer, Any]]:
    """Each offer with its wgpu adapter: those of one Vulkan driver file, or else the machine's own."""
    return [
        (
            Offer(
                adapter=identify(adapter.info, card, host, labels),
                capabilities=_capabilities(adapter),
                icd=icd,
                lock=card,
            ),
            adapter,
        )
        for adapter, card in _enumerate(icd, opengl)
    ]


def reopen(offer: Offer) -> Any:
    """The wgpu adapter behind an offer. Never another one: wgpu's own request falls back to software silently."""
    wanted = offer.adapter
    for found, adapter in find_adapters(wanted.host, {}, offer.icd, opengl=wanted.backend == "OpenGL"):
        if (found.lock, found.adapter.backend, found.adapter.driver) == (offer.lock, wanted.backend, wanted.driver):
            return adapter
    raise FarmError(f"adapter {wanted.id} is no longer there; has its driver changed?")


@cache
def _enumerate(icd: str | None, opengl: bool) -> list[tuple[Any, str]]:
    shorten_type_lookups()
    _choose_drivers(icd, opengl)
    adapters = wgpu.gpu.enumerate_adapters_sync()
    infos = [adapter.info for adapter in adapters]
    vulkan = [] if all(map(is_software, infos)) else vulkan_devices()
    return list(zip(adapters, name_cards(infos, vulkan), strict=True))


def _choose_drivers(icd: str | None, opengl: bool) -> None:
    if icd:
        # The second name is for loaders older than 1.3.207.
        os.environ["VK_DRIVER_FILES"] = os.environ["VK_ICD_FILENAMES"] = icd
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
