"""The three software Vulkan drivers that the test command installs, by their ICD files."""

import platform
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def _lavapipe(prefix: str | Path) -> Path:
    folder = Path(prefix) / "share/vulkan/icd.d"
    plain = folder / "lvp_icd.json"
    return plain if plain.exists() else folder / f"lvp_icd.{platform.machine()}.json"


def mesa22() -> Path:
    """The distribution's lavapipe, which is Mesa 22 on Debian 12."""
    return _lavapipe("/usr")


def mesa26() -> Path:
    return _lavapipe(ROOT / ".tools/mesa26")


def swiftshader() -> Path:
    return Path("/usr/lib/chromium/vk_swiftshader_icd.json")
