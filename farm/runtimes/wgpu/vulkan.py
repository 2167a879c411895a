"""Asks Vulkan where each card sits, because wgpu tells identical cards apart only by their order."""

import ctypes
import sys
from ctypes import POINTER, Structure, byref, c_char_p, c_uint8, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

_LOADERS = {"win32": "vulkan-1.dll", "darwin": "libvulkan.1.dylib"}
_API_1_1 = 1 << 22 | 1 << 12
_UNSET = 0xFFFFFFFF


class VulkanDevice(NamedTuple):
    vendor_id: int
    device_id: int
    name: str
    # The PCI address, which every driver of a card agrees on, or else the device's UUID.
    place: str
    driver_version: str = ""


class _Application(Structure):
    _fields_ = (
        ("type", c_uint32),
        ("next", c_void_p),
        ("name", c_char_p),
        ("version", c_uint32),
        ("engine", c_char_p),
        ("engine_version", c_uint32),
        ("api", c_uint32),
    )


class _InstanceRequest(Structure):
    _fields_ = (
        ("type", c_uint32),
        ("next", c_void_p),
        ("flags", c_uint32),
        ("application", POINTER(_Application)),
        ("layers_and_extensions", c_void_p * 4),
    )


class _Properties(Structure):
    _fields_ = (
        ("type", c_uint32),
        ("next", c_void_p),
        ("versions", c_uint32 * 2),
        ("vendor_id", c_uint32),
        ("device_id", c_uint32),
        ("device_type", c_uint32),
        ("name", ctypes.c_char * 256),
        ("room_for_limits", c_uint64 * 128),
    )


class _Identifiers(Structure):
    _fields_ = (("type", c_uint32), ("next", c_void_p), ("uuid", c_uint8 * 16), ("rest", c_uint32 * 8))


class _PciAddress(Structure):
    _fields_ = (("type", c_uint32), ("next", c_void_p), ("parts", c_uint32 * 4))


def vulkan_devices() -> list[VulkanDevice]:
    """In Vulkan's order, which is also wgpu's. Empty where there is no loader or no driver."""
    try:
        loader = ctypes.CDLL(_LOADERS.get(sys.platform, "libvulkan.so.1"))
    except OSError:
        return []
    application = _Application(type=0, api=_API_1_1)
    instance = c_void_p()
    request = _InstanceRequest(type=1, application=ctypes.pointer(application))
    if loader.vkCreateInstance(byref(request), None, byref(instance)) != 0:
        return []
    try:
        count = c_uint32(64)
        handles = (c_void_p * count.value)()
        if loader.vkEnumeratePhysicalDevices(instance, byref(count), handles) < 0:
            return []
        return [_describe(loader, c_void_p(handle)) for handle in handles[: count.value]]
    finally:
        loader.vkDestroyInstance(instance, None)


def _describe(loader: ctypes.CDLL, handle: c_void_p) -> VulkanDevice:
    # A driver leaves alone the parts of the chain that it does not know.
    pci = _PciAddress(type=1000212000, parts=(_UNSET,) * 4)
    identifiers = _Identifiers(type=1000071004, next=ctypes.addressof(pci))
    properties = _Properties(type=1000059001, next=ctypes.addressof(identifiers))
    loader.vkGetPhysicalDeviceProperties2(handle, byref(properties))
    on_pci = _UNSET not in pci.parts and any(pci.parts)
    place = "{:04x}:{:02x}:{:02x}.{:x}".format(*pci.parts) if on_pci else bytes(identifiers.uuid).hex()
    packed = properties.versions[1]
    name, version = properties.name.decode(errors="replace"), f"{packed >> 22}.{packed >> 12 & 0x3FF}.{packed & 0xFFF}"
    return VulkanDevice(properties.vendor_id, properties.device_id, name, place, version)
