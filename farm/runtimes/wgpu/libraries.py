"""Finds the library behind each Vulkan device. Neither wgpu nor the loader says which one it is."""

import ctypes
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path

import platformdirs

from farm.runtimes.icd import DRIVER_VARIABLES, driver_environment
from farm.runtimes.wgpu.vulkan import VulkanDevice, vulkan_devices


def driver_libraries() -> list[tuple[VulkanDevice, Path]]:
    """The loader is given one ICD file at a time, and asked for its devices."""
    found = []
    for icd in _icd_files():
        with _only(icd):
            devices = vulkan_devices()
        if devices and (library := _library_of(icd)):
            found += [(device, library) for device in devices]
    return found


@cache
def build_of(library: Path) -> str | None:
    """A hash of its content, or None if it cannot be read."""
    with suppress(OSError), library.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:12]
    return None


def _icd_files() -> list[Path]:
    """Where the loader looks, but for Windows' registry."""
    if named := next(filter(None, map(os.environ.get, DRIVER_VARIABLES)), None):
        places = [Path(each) for each in named.split(os.pathsep) if each]
    else:
        folders = platformdirs.PlatformDirs("vulkan", multipath=True)
        roots = [*folders.iter_config_dirs(), "/etc/vulkan", *folders.iter_data_dirs()]
        places = [Path(root, "icd.d") for root in roots]
        places += [Path(each) for each in os.environ.get("VK_ADD_DRIVER_FILES", "").split(os.pathsep) if each]
    return [icd for place in places for icd in ([place] if place.suffix == ".json" else sorted(place.glob("*.json")))]


@contextmanager
def _only(icd: Path) -> Iterator[None]:
    before = {name: os.environ[name] for name in DRIVER_VARIABLES if name in os.environ}
    os.environ.update(driver_environment(str(icd)))
    try:
        yield
    finally:
        for name in DRIVER_VARIABLES:
            del os.environ[name]
        os.environ.update(before)


def _library_of(icd: Path) -> Path | None:
    # The loader forgives more in a file than a JSON parser does.
    with suppress(OSError, ValueError, LookupError, AttributeError):
        name = json.loads(icd.read_bytes())["ICD"]["library_path"]
        # A name without a folder, or one with a variable such as $LIB, is for the system to look up.
        beside = icd.parent / name
        return beside.absolute() if Path(name).name != name and beside.is_file() else _looked_up(name)
    return None


def _looked_up(name: str) -> Path | None:
    if sys.platform == "win32":
        return None
    symbol = ctypes.cast(ctypes.CDLL(name).vk_icdGetInstanceProcAddr, ctypes.c_void_p)
    # A Dl_info: four pointers, of which the first is to the file's name.
    info = (ctypes.c_char_p * 4)()
    ctypes.CDLL(None).dladdr(symbol, info)
    return Path(os.fsdecode(info[0])).absolute() if info[0] else None
