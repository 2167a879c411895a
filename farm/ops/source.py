"""An operator's source files as one value that can be hashed, stored and sent."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from farm.model.base import content_hash
from farm.model.errors import InputError
from farm.model.paths import shipped

LIBRARY = "_lib"
SUFFIXES = (".py", ".wgsl")
MAX_SOURCE_BYTES = 8 << 20


@dataclass(frozen=True)
class Source:
    """Files by path: `<Op>/op.py`, the rest of that folder, and `_lib/`. They are never written to a worker's disk."""

    name: str
    files: Mapping[str, str]
    # The user's folder, for error messages; None for a built-in operator. It is no part of the hash.
    folder: str | None = None

    @cached_property
    def blob(self) -> bytes:
        return json.dumps({"name": self.name, "files": self.files}, sort_keys=True).encode()

    @cached_property
    def hash(self) -> str:
        return content_hash(self.blob)

    @cached_property
    def main_file(self) -> str:
        return self.shown(f"{self.name}/op.py")

    @classmethod
    def from_blob(cls, blob: bytes, folder: str | None = None) -> Self:
        try:
            content = json.loads(blob)
            return cls(content["name"], dict(content["files"]), folder)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"blob {content_hash(blob)} is not an operator folder") from error

    def shown(self, path: str) -> str:
        """A file's path as its author knows it."""
        return os.path.normpath(Path(self.folder or "kernels") / path)


def find_sources(kernels: Path | None = None) -> dict[str, Source]:
    """The built-in operators, with those of a user's folder added or laid over them.

    `kernels` is one operator's folder or a folder of them. One without an op.py replaces
    only the files that it has in the built-in operator of its name.
    """
    root = shipped("kernels")
    library = _read(root / LIBRARY)
    sources = {path.name: Source(path.name, library | _read(path)) for path in _operator_folders(root, {})}
    if kernels is None:
        return sources
    try:
        return _laid_over(sources, library, kernels)
    except OSError as error:
        raise InputError(f"{error.filename or kernels}: cannot be read: {error.strerror}") from error


def _laid_over(sources: dict[str, Source], library: dict[str, str], kernels: Path) -> dict[str, Source]:
    if not kernels.is_dir():
        raise InputError(f"{kernels}: no such folder of kernels")
    if kernels.name in ("", ".."):
        kernels = kernels.resolve()
    folders = [kernels] if _is_operator(kernels, sources) else _operator_folders(kernels, sources)
    parent = folders[0].parent if folders else kernels
    own_library = _read(parent / LIBRARY)
    if not folders and not own_library:
        raise InputError(f"{kernels}: holds no operator (a folder with an op.py); `farm new` starts one")
    if own_library:
        sources = {name: Source(name, {**old.files, **own_library}, str(parent)) for name, old in sources.items()}
    for path in folders:
        base = library | own_library if (path / "op.py").is_file() else sources[path.name].files
        sources[path.name] = Source(path.name, {**base, **_read(path)}, str(parent))
    return sources


def _is_operator(path: Path, built_in: Mapping[str, Source]) -> bool:
    overrides = path.name in built_in and any(file.suffix in SUFFIXES for file in path.glob("*"))
    return overrides or (path / "op.py").is_file()


def _operator_folders(root: Path, built_in: Mapping[str, Source]) -> list[Path]:
    return [path for path in sorted(root.iterdir()) if _is_operator(path, built_in)]


def _read(folder: Path) -> dict[str, str]:
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if sum(path.stat().st_size for path in paths) > MAX_SOURCE_BYTES:
        raise InputError(f"{folder}: its Python and WGSL files exceed {MAX_SOURCE_BYTES >> 20} MiB")
    files = {}
    for path in paths:
        try:
            files[path.relative_to(folder.parent).as_posix()] = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: cannot be read as UTF-8 text: {error}") from error
    return files
