"""Finds the operators in the built-in folders, and in a user's."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from farm.model.errors import InputError
from farm.model.paths import shipped
from farm.ops.loader import KernelError, load_operators
from farm.ops.source import LIBRARY, SUFFIXES, Source
from farm.ops.usage import narrowed

MAX_SOURCE_BYTES = 8 << 20
_DEFINES_OP = re.compile(r"^(op\s*[:=]|from .* import .*\bop\b)", re.MULTILINE)


def find_sources(kernels: Path | None = None) -> dict[str, Source]:
    """The built-in operators, with those of a user's folder added or laid over them. It may run that folder's code.

    `kernels` is one operator's folder or a folder of them. One without an op.py replaces
    only the files that it has in the built-in operator of its name.
    """
    root = shipped("kernels")
    library = _read(root / LIBRARY)
    homes = {path.name: library | _read(path) for path in _operator_folders(root, {})}
    sources = {each.name: each for home, files in homes.items() for each in _sources_in(Source(home, files))}
    if kernels is None:
        return sources
    try:
        return sources | _laid_over(sources, homes, library, kernels)
    except OSError as error:
        raise InputError(f"{error.filename or kernels}: cannot be read: {error.strerror}") from error


def _laid_over(
    built_in: Mapping[str, Source], homes: Mapping[str, dict[str, str]], library: dict[str, str], kernels: Path
) -> dict[str, Source]:
    """The operators that the folder adds or changes."""
    if not kernels.is_dir():
        raise InputError(f"{kernels}: no such folder of kernels")
    if kernels.name in ("", ".."):
        kernels = kernels.resolve()
    folders = [kernels] if _is_operator(kernels, homes) else _operator_folders(kernels, homes)
    parent = folders[0].parent if folders else kernels
    own_library = _read(parent / LIBRARY)
    if not folders and not own_library:
        raise InputError(f"{kernels}: holds no operator (a folder with an op.py); `farm new` starts one")
    affected = {each.home for each in built_in.values() if not folders or own_library.keys() & each.files.keys()}
    sharing = [
        each
        for home in sorted(affected - {path.name for path in folders})
        for each in _sources_in(Source(home, homes[home] | own_library, str(parent)))
    ]
    own: dict[str, Source] = {}
    for path in folders:
        base = library if (path / "op.py").is_file() else homes[path.name]
        for each in _sources_in(Source(path.name, base | own_library | _read(path), str(parent))):
            if (first := own.setdefault(each.name, each)) is not each:
                raise InputError(f"{first.main_file} and {each.main_file} both define {each.name}; give one of them")
    return {each.name: each for each in sharing} | own


def _sources_in(folder: Source) -> list[Source]:
    """One for each of its operators, with only the shared files that this one uses."""
    python = folder.files[f"{folder.home}/op.py"]
    # The usual folder is not run yet, so that a fault in it costs only its own cases.
    if _DEFINES_OP.search(python) and len(re.findall(r"\bOperator\s*\(", python)) < 2 and ".like" not in python:
        return [narrowed(folder)]
    if not (operators := load_operators(folder)):
        raise KernelError(f"{folder.main_file}: must define `op = Operator(...)`, or several operators with variants")
    if len(operators) == 1:
        [only] = operators
        return [narrowed(replace(folder, name=only.name, other_home=folder.home) if only.borrowed else folder)]
    if twice := [each.name for each in operators if [other.name for other in operators].count(each.name) > 1]:
        raise KernelError(f"{folder.main_file}: defines {twice[0]} twice")
    return [narrowed(replace(folder, name=each.name, other_home=folder.home), each) for each in operators]


def _is_operator(path: Path, built_in: Mapping[str, object]) -> bool:
    overrides = path.name in built_in and any(file.suffix in SUFFIXES for file in path.glob("*"))
    return overrides or (path / "op.py").is_file()


def _operator_folders(root: Path, built_in: Mapping[str, object]) -> list[Path]:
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
