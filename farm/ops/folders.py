"""Finds the operators in the built-in folders, and in a user's."""

import re
from collections.abc import Set
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from farm.model.errors import InputError
from farm.model.paths import shipped
from farm.ops.blame import KernelError
from farm.ops.loader import load_operators
from farm.ops.source import LIBRARY, SUFFIXES, Origin, Source
from farm.ops.usage import narrowed

MAX_SOURCE_BYTES = 8 << 20
# The kernels from before there were families, which users' folders may still replace files of, or import.
_RELEASED = "_released"
_DEFINES_OP = re.compile(r"^(op\s*[:=]|from .* import .*\bop\b)", re.MULTILINE)

Files = dict[str, str]


class _Kernels(NamedTuple):
    library: Files
    # Each folder's own files, by their paths inside it.
    homes: dict[str, Files]


def find_sources(kernels: Path | None = None) -> dict[str, Source]:
    """The built-in operators, with those of a user's folder added or laid over them. It may run that folder's code.

    `kernels` is one operator's folder or a folder of them. One without an op.py replaces
    only the files that it has in the built-in operator or family of its name.
    """
    if kernels is None:
        return dict(_built_in())
    try:
        return _built_in() | _laid_over(kernels)
    except OSError as error:
        raise InputError(f"{error.filename or kernels}: cannot be read: {error.strerror}") from error


def family_files(name: str) -> Files:
    """Those of the built-in family that has this name, or an operator of this name. Empty if there is none."""
    return _shipped().homes.get(source.home if (source := _built_in().get(name)) else name, {})


@cache
def _shipped(inside: str = "") -> _Kernels:
    root = shipped("kernels") / inside
    homes = {path.parent.name: _read(path.parent) for path in sorted(root.glob("*/op.py"))}
    return _Kernels(_under(LIBRARY, _read(root / LIBRARY)), homes)


@cache
def _built_in() -> dict[str, Source]:
    library, homes = _shipped()
    folders = [Source(home, library | _under(home, files), origin="built-in") for home, files in homes.items()]
    return {each.name: each for each in sorted(chain(*map(_sources_in, folders)), key=lambda each: each.name)}


def _laid_over(kernels: Path) -> dict[str, Source]:
    """The operators that the folder adds or changes."""
    if not kernels.is_dir():
        raise InputError(f"{kernels}: no such folder of kernels")
    if kernels.name in ("", ".."):
        kernels = kernels.resolve()
    folders = [kernels] if _is_operator(kernels) else list(filter(_is_operator, sorted(kernels.iterdir())))
    parent = folders[0].parent if folders else kernels
    own_library = _under(LIBRARY, _read(parent / LIBRARY))
    if not folders and not own_library:
        raise InputError(f"{kernels}: holds no operator (a folder with an op.py); `farm new` starts one")
    library = _shipped().library | _shipped(_RELEASED).library | own_library

    def sources_in(home: str, files: Files) -> list[Source]:
        origin: Origin = "built-in" if _is_copy(files) else "own"
        return _sources_in(Source(home, library | _under(home, files), str(parent), origin=origin))

    own: dict[str, Source] = {}
    for path in folders:
        files = _read(path)
        for each in sources_in(path.name, files if "op.py" in files else _beneath(path.name, files.keys()) | files):
            if (first := own.setdefault(each.name, each)) is not each:
                raise InputError(f"{first.main_file} and {each.main_file} both define {each.name}; give one of them")
    sharing = _homes_that_use(own_library.keys(), own.keys()) or ([] if folders else _shipped().homes.items())
    return {each.name: each for home, files in sharing for each in sources_in(home, files)} | own


def _beneath(name: str, own: Set[str]) -> Files:
    """What a folder without an op.py is laid over. A file name that both have means the released operator's."""
    today, released = family_files(name), _shipped(_RELEASED).homes.get(name, {})
    only_today, only_released = own & (today.keys() - released), own & (released.keys() - today)
    return today if not released or (only_today and not only_released) else released


def _homes_that_use(shared: Set[str], replaced: Set[str]) -> list[tuple[str, Files]]:
    """The families, and after them the released operators, that a user's library changes."""
    if not shared:
        return []
    families = {each.home for name, each in _built_in().items() if name not in replaced and shared & each.files.keys()}
    library, homes = _shipped(_RELEASED)
    return [(home, files) for home, files in _shipped().homes.items() if home in families] + [
        (home, files)
        for home, files in homes.items()
        if shared & narrowed(Source(home, library | _under(home, files))).files.keys()
    ]


def _is_copy(files: Files) -> bool:
    """Of a built-in family, however it was edited: it has the families' library, and one's files beside op.py."""
    alike = any(files.keys() & family.keys() - {"op.py"} for family in _shipped().homes.values())
    return alike and any(f"{LIBRARY}.builtin" in text for text in files.values())


def _sources_in(folder: Source) -> list[Source]:
    """One for each of its operators, with only the shared files that this one uses."""
    python, whole = folder.files[f"{folder.home}/op.py"], narrowed(folder)
    # The usual folder is not run yet, so that a fault in it costs only its own cases.
    if _DEFINES_OP.search(python) and len(re.findall(r"\bOperator\s*\(", python)) < 2 and ".like" not in python:
        return [whole]
    # Without the Python that it does not use, it shares one import with each of its operators.
    if not (operators := load_operators(whole)):
        raise KernelError(f"{folder.main_file}: must define `op = Operator(...)`, or several operators with variants")
    if len(operators) == 1:
        [only] = operators
        return [replace(whole, name=only.name, other_home=folder.home, origin="borrowed") if only.borrowed else whole]
    if twice := [each.name for each in operators if [other.name for other in operators].count(each.name) > 1]:
        raise KernelError(f"{folder.main_file}: defines {twice[0]} twice")
    operators = [each for each in operators if each.name == folder.home] or operators
    family = replace(folder, other_home=folder.home)
    return [
        narrowed(replace(family, name=each.name, origin="borrowed" if each.borrowed else folder.origin), each)
        for each in operators
    ]


def _is_operator(path: Path) -> bool:
    if (path / "op.py").is_file():
        return True
    if path.name in _shipped(_RELEASED).homes and any(file.suffix in SUFFIXES for file in path.glob("*")):
        return True
    return any((path / name).is_file() for name in family_files(path.name))


def _under(home: str, files: Files) -> Files:
    return {f"{home}/{path}": text for path, text in files.items()}


def _read(folder: Path) -> Files:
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
            files[path.relative_to(folder).as_posix()] = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: cannot be read as UTF-8 text: {error}") from error
    return files
