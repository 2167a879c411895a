"""Where the programs behind the web runtimes are, and what to do when one is missing."""

import os
import shutil
from pathlib import Path

from farm.model.errors import FarmError
from farm.model.paths import home

# Of npm's `webgpu`, which is Dawn's own build for Node.
DAWN_VERSION = "0.6.2"
SCRIPTS = Path(__file__).parent / "js"


def dawn_folder() -> Path:
    """An npm prefix. FARM_DAWN lets several homes share one."""
    return Path(os.environ.get("FARM_DAWN") or home() / "runtimes" / f"dawn-{DAWN_VERSION}").absolute()


def find_dawn() -> tuple[str, Path]:
    """Node, and Dawn's module."""
    node, module = shutil.which("node"), dawn_folder() / "node_modules/webgpu/index.js"
    if not node:
        raise FarmError("Dawn needs Node 20 or later on PATH (Debian: `apt install nodejs npm`)")
    if not module.is_file():
        raise FarmError("Dawn is not installed; `farm runtimes install dawn` fetches it")
    return node, module


def driver_environment(icd: str | None) -> dict[str, str]:
    """Leaves a process only the Vulkan driver of this ICD file."""
    # The second name is for loaders older than 1.3.207.
    return dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), icd) if icd else {}
