"""Picks this process's runtime. Only a process that may load a driver imports this."""

from functools import cache

from farm.model.adapter import Offer
from farm.runtimes.runtime import Device, Runtime
from farm.runtimes.wgpu.adapters import WgpuRuntime


@cache
def start_runtime(icd: str | None, opengl: bool, /) -> Runtime:
    """With the driver of one ICD file, or else the machine's own. A process can choose its drivers only once."""
    return WgpuRuntime(icd, opengl)


def open_device(offer: Offer) -> Device:
    return start_runtime(offer.icd, offer.adapter.backend == "OpenGL").open(offer)
