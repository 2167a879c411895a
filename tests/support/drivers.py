"""The three software Vulkan drivers that the test command installs, by their ICD files."""

import json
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


def rebuilt(icd: Path, folder: Path, patch: bytes = b"patched") -> Path:
    """The ICD file of another build, which reports the same version."""
    manifest = json.loads(icd.read_text())
    folder.mkdir(exist_ok=True)
    (folder / "new.so").write_bytes((icd.parent / manifest["ICD"]["library_path"]).read_bytes() + patch)
    (folder / "new.so").replace(folder / "driver.so")
    manifest["ICD"]["library_path"] = "./driver.so"
    (folder / "icd.json").write_text(json.dumps(manifest))
    return folder / "icd.json"
