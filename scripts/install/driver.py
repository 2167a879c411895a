"""A Vulkan driver for a machine that has none: Mesa's lavapipe, which runs on the CPU."""

import os
import sys
from pathlib import Path

from scripts.install.conda import conda_prefix
from scripts.install.steps import TOOLS, VENV, InstallError, say, succeeds
from scripts.install.system import install_packages

# The loader and libEGL also wake a GPU's own driver where only they were missing.
SYSTEM_DRIVER = {
    "apt-get": ["mesa-vulkan-drivers", "libvulkan1", "libegl1"],
    "dnf": ["mesa-vulkan-drivers", "vulkan-loader"],
    "pacman": ["vulkan-swrast", "vulkan-icd-loader"],
}
_CONDA_FOLDER = "mesa26"
# OpenGL does not count: it has no float16.
_PROBE = """
from farm.workers.discovery import discover
raise SystemExit(all(offer.adapter.backend == "OpenGL" for offer in discover()))
"""


def conda_lavapipe() -> Path:
    return conda_prefix(_CONDA_FOLDER, "mesa-lavapipe=26.2", "libvulkan-loader")


def environment_with_driver() -> dict[str, str]:
    """The variables under which farm finds an adapter."""
    env = dict(os.environ)
    # A driver that the user chose is not second-guessed, and other systems bring their own.
    if sys.platform != "linux" or {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"} & set(env) or _has_adapter():
        return env
    if not (TOOLS / _CONDA_FOLDER).exists():
        say("No Vulkan adapter was found")
        try:
            install_packages("a software Vulkan driver", SYSTEM_DRIVER)
        except InstallError as error:
            say(f"{str(error).removeprefix('error: ')}; using conda-forge instead")
        if _has_adapter():
            return env
    prefix = conda_lavapipe()
    # The loader gets a folder of its own, so that conda's other libraries do not shadow the system's.
    loader = prefix / "loader/libvulkan.so.1"
    if not loader.exists():
        loader.parent.mkdir(exist_ok=True)
        loader.symlink_to("../lib/libvulkan.so.1")
    say(f"Using the software Vulkan driver in .tools/{_CONDA_FOLDER}, which farm finds only through ./bootstrap")
    return env | {
        "VK_DRIVER_FILES": str(next(prefix.glob("share/vulkan/icd.d/lvp_icd*.json"))),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(loader.parent), env.get("LD_LIBRARY_PATH")])),
    }


def _has_adapter() -> bool:
    return succeeds(VENV / "bin/python", "-c", _PROBE)
