"""Picks this process's runtime. Only a process that may load a driver imports this."""

from functools import cache, partial

from farm.model.adapter import Offer
from farm.runtimes.runtime import Device, Runtime
from farm.runtimes.wgpu.adapters import WgpuRuntime


@cache
def start_runtime(icd: str | None, opengl: bool, name: str, /) -> Runtime:
    """With the driver of one ICD file, or else the machine's own. A process can choose its drivers only once."""
    if name == "wgpu":
        return WgpuRuntime(icd, opengl)
    native = partial(start_runtime, icd, opengl, "wgpu")
    if name == "dawn":
        from farm.runtimes.web.dawn import DawnRuntime

        return DawnRuntime(icd, native)
    from farm.runtimes.web.browser import BrowserRuntime

    return BrowserRuntime(name, icd, native)


def open_device(offer: Offer) -> Device:
    if offer.relay:
        from farm.runtimes.web.guest import open_guest

        return open_guest(offer, offer.relay)
    return start_runtime(offer.icd, offer.adapter.backend == "OpenGL", offer.adapter.runtime).open(offer)
