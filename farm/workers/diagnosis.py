"""Why a machine has no usable GPU or runtime, and what to do about it."""

import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from farm.model.adapter import Offer
from farm.model.base import Model
from farm.model.errors import FarmError, InputError
from farm.runtimes.icd import DRIVER_VARIABLES
from farm.runtimes.web.installation import Missing, installed_version, startable
from farm.workers.discovery import discover

_LOADER = "libvulkan.so.1"
_PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_PCI_DISPLAY_CLASS = "0x03"
_INSTALL_MESA = "install Mesa's Vulkan drivers (Debian: `apt install mesa-vulkan-drivers`)"
_INSTALL_A_DRIVER = f"install the GPU's driver; to measure on the CPU, {_INSTALL_MESA}"
_USE_NVIDIA_RUNTIME = (
    "start the container with the `nvidia` runtime (Docker: `--runtime nvidia`; Kubernetes: `runtimeClassName: nvidia`)"
    " or through CDI (`--device nvidia.com/gpu=all`), and with NVIDIA_DRIVER_CAPABILITIES=graphics,utility;"
    " `--gpus` alone may leave the Vulkan driver out"
)
_NVIDIA_ICD_FILES = ("etc/vulkan/icd.d/nvidia_icd*.json", "usr/share/vulkan/icd.d/nvidia_icd*.json")
_CONTAINER_FILES = (".dockerenv", "run/.containerenv")
_CONTAINER_VARIABLES = ("KUBERNETES_SERVICE_HOST", "NVIDIA_VISIBLE_DEVICES")


class Trouble(Model):
    problem: str
    remedy: str


class RuntimeState(Model):
    runtime: str
    installed: bool
    # It is installed, and a device can be opened through it.
    usable: bool
    version: str | None = None
    missing: str | None = None
    remedy: str | None = None


def runtime_state(runtime: str, icds: Sequence[Path] = ()) -> RuntimeState:
    try:
        version = installed_version(runtime)
    except Missing as error:
        return RuntimeState(runtime=runtime, installed=False, usable=False, missing=error.what, remedy=error.remedy)
    state = RuntimeState(runtime=runtime, installed=True, usable=True, version=version)
    usable, troubles = _check_runtime(runtime, icds)
    if usable:
        return state
    return state.model_copy(update={"usable": False, "missing": troubles[0].problem, "remedy": troubles[0].remedy})


def absent_runtimes(runtimes: Sequence[str]) -> dict[str, Trouble]:
    """Starts none of them."""
    absent = {}
    for runtime in runtimes:
        try:
            installed_version(runtime)
        except Missing as error:
            absent[runtime] = Trouble(problem=error.what, remedy=error.remedy)
    return absent


def check_machine(runtimes: Sequence[str] = (), icds: Sequence[Path] = ()) -> tuple[list[Offer], list[Trouble]]:
    """The usable adapters of these runtimes, and what is wrong."""
    offers, troubles = [], []
    for runtime in startable(runtimes):
        usable, found = _check_runtime(runtime, icds)
        offers += usable
        troubles += found
    # The drivers are not to blame for what a runtime refuses.
    native = offers if "wgpu" in startable(runtimes) else _check_runtime("wgpu", icds)[0]
    return offers, [*troubles, *diagnose(native)]


def _check_runtime(runtime: str, icds: Sequence[Path]) -> tuple[list[Offer], list[Trouble]]:
    try:
        offers = discover(icds, runtimes=[runtime])
    except InputError:
        raise
    except Missing as error:
        return [], [Trouble(problem=error.what, remedy=error.remedy)]
    except FarmError as error:
        remedy = "a driver is broken: reinstall it, or name the others' ICD files in VK_DRIVER_FILES"
        if runtime != "wgpu":
            remedy = f"see that {runtime} starts for this user. If it does, {remedy}"
        return [], [Trouble(problem=f"looking for adapters failed: {error}", remedy=remedy)]
    if not offers:
        return [], [Trouble(problem=f"{runtime} finds no driver that it can use", remedy=_INSTALL_A_DRIVER)]
    usable = [offer for offer in offers if not offer.unusable]
    # A card's OpenGL adapter is no loss where its Vulkan one works.
    lost = [offer for offer in offers if offer.adapter.card not in {each.adapter.card for each in usable}]
    return usable, [_unusable(offer) for offer in lost]


def _unusable(offer: Offer) -> Trouble:
    # A web runtime's reason may end with a remedy of its own.
    cause, _, remedy = str(offer.unusable).rpartition("; ")
    if not cause or offer.adapter.runtime == "wgpu":
        cause, remedy = str(offer.unusable), "update its driver, or end the programs that fill its memory"
    return Trouble(problem=f"{offer.adapter.id} is unusable: {cause}", remedy=remedy)


def diagnose(offers: Sequence[Offer], root: Path = Path("/")) -> list[Trouble]:
    """Causes come before their symptoms. `root` is where /dev and /sys are."""
    hardware = [offer.adapter for offer in offers if not offer.adapter.software]
    troubles: list[Trouble] = []
    if sys.platform == "linux":
        troubles += [*_loader(), *_named_drivers(bool(hardware)), *_permissions(root)]
        working = " ".join(f"{a.vendor} {a.device}" for a in hardware if a.backend == "Vulkan").lower()
        troubles += [_no_driver(vendor, root) for vendor in _gpu_vendors(root) if vendor.lower() not in working]
    if not offers:
        problem = "no adapter was found, so nothing can be measured here"
        troubles.append(Trouble(problem=problem, remedy=_INSTALL_A_DRIVER))
    elif not hardware:
        problem = "there are only software adapters, which check kernels but whose times describe the CPU"
        remedy = (
            "if this machine has a GPU, install its driver; a container needs the `nvidia` runtime, CDI or /dev/dri"
        )
        troubles.append(Trouble(problem=problem, remedy=remedy))
    return troubles


def _loader() -> Iterator[Trouble]:
    try:
        ctypes.CDLL(_LOADER)
    except OSError as error:
        remedy = "install it (Debian: `apt install libvulkan1`; Fedora: `dnf install vulkan-loader`)"
        yield Trouble(problem=f"the Vulkan loader cannot be loaded ({error})", remedy=remedy)


def _named_drivers(has_hardware: bool) -> Iterator[Trouble]:
    for variable in DRIVER_VARIABLES:
        paths = [path for path in os.environ.get(variable, "").split(os.pathsep) if path]
        if missing := [path for path in paths if not Path(path).exists()]:
            yield Trouble(problem=f"{variable} names {missing[0]}, which does not exist", remedy="correct or unset it")
        elif paths and not has_hardware:
            yield Trouble(problem=f"{variable} hides every Vulkan driver that it does not name", remedy="unset it")


def _permissions(root: Path) -> Iterator[Trouble]:
    for node in sorted([*root.glob("dev/dri/renderD*"), *root.glob("dev/nvidiactl")]):
        if not os.access(node, os.R_OK | os.W_OK):
            try:
                group = node.group()
            except KeyError:
                group = str(node.stat().st_gid)
            remedy = f"join its group (`sudo usermod -aG {group} $USER`) and log in again"
            if _in_container(root):
                remedy = f"start the container with `--group-add {node.stat().st_gid}`, or set RENDER_GID for Compose"
            yield Trouble(problem=f"this user has no permission to open {node}", remedy=remedy)


def _gpu_vendors(root: Path) -> list[str]:
    found = {"NVIDIA"} if (root / "dev/nvidiactl").exists() else set()
    for device in root.glob("sys/bus/pci/devices/*"):
        try:
            kind, vendor = ((device / name).read_text().strip() for name in ("class", "vendor"))
        except OSError:
            continue
        if kind.startswith(_PCI_DISPLAY_CLASS) and vendor in _PCI_VENDORS:
            found.add(_PCI_VENDORS[vendor])
    return sorted(found)


def _no_driver(vendor: str, root: Path) -> Trouble:
    if vendor == "NVIDIA":
        return _no_nvidia_driver(root)
    if any(root.glob("dev/dri/renderD*")):
        remedy = _INSTALL_MESA
    else:
        remedy = "there is no /dev/dri/renderD*: load its kernel driver, or give the container `--device /dev/dri`"
    return Trouble(problem=f"an {vendor} GPU is present, but no Vulkan driver offers it", remedy=remedy)


def _no_nvidia_driver(root: Path) -> Trouble:
    problem = "an NVIDIA GPU is present, but no Vulkan driver offers it"
    if not _in_container(root):
        remedy = f"install NVIDIA's driver with its Vulkan part; if this is a container, {_USE_NVIDIA_RUNTIME}"
    elif any(file for pattern in _NVIDIA_ICD_FILES for file in root.glob(pattern)):
        remedy = f"install libegl1 and libxext6, which its driver needs; if the image has them, {_USE_NVIDIA_RUNTIME}"
    else:
        problem = "an NVIDIA GPU is present, but this container was not given its Vulkan driver (nvidia_icd.json)"
        remedy = _USE_NVIDIA_RUNTIME
    return Trouble(problem=problem, remedy=remedy)


def _in_container(root: Path) -> bool:
    return any((root / name).exists() for name in _CONTAINER_FILES) or any(map(os.environ.get, _CONTAINER_VARIABLES))
