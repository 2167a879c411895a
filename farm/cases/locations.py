"""Where case files are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from farm.cases.document import Unreadable, read_text
from farm.cases.flaws import Flaw
from farm.model.defaults import FOUNDING
from farm.model.paths import shipped
from farm.ops.source import Source

BENCH, TEST = "bench.json", "test.json"
# A founding operator's further shipped cases.
_MODEL = "model.json"
_JSON = (".json", ".jsonc")
# Where upstream keeps the files of an operator.
_BUILT = ("build", "webgpu")
CASE_SUFFIXES = (*_JSON, ".txt", ".md")


def is_conformance(path: Path) -> bool:
    return path.stem.lower() == "test"


def is_founding(path: Path) -> bool:
    real = path.resolve()
    return real.parent.name in FOUNDING and real == shipped("cases").resolve() / real.parent.name / BENCH


def upstream_operator(path: Path) -> str | None:
    """The operator whose folder holds this file, if that is laid out as in the `webgpu-kernels` collection."""
    folder = path.absolute().parent
    if folder.parts[-2:] == _BUILT:
        return folder.parents[1].name
    return folder.name if folder.name.lower().startswith(("ai.onnx.", "com.microsoft.")) else None


class Named(NamedTuple):
    files: list[Path]
    # Those from a folder with several of upstream's operators. It is not the user's to mend.
    collected: set[Path]
    flaws: list[Flaw]


def named_files(paths: Sequence[Path]) -> Named:
    """Each file once: those named, and the case files anywhere under the folders named."""
    files: list[Path] = []
    collected: set[Path] = set()
    flaws: list[Flaw] = []
    for path in paths:
        try:
            inside = _candidates(path) if path.is_dir() else None
        except OSError as error:
            flaws.append(Flaw("", f"cannot be read: {error.strerror}", file=str(path)))
            continue
        if inside is None:
            files.append(path)
            continue
        # Upstream keeps manifests beside its cases.
        inside = [each for each in inside if each.name in (BENCH, TEST) or each.parent.parts[-2:] != _BUILT]
        holding = dict.fromkeys(filter(_holds_cases, inside))
        files += holding
        if len(set(filter(None, map(upstream_operator, holding)))) > 1:
            collected.update(holding)
            continue
        for other in inside:
            if other not in holding and other.suffix.lower() in _JSON:
                flaws.append(Flaw("", 'has no "cases", so it is left out', warning=True, file=str(other)))
        if not holding:
            flaws.append(Flaw("", "holds no case file", file=str(path)))
    return Named(list({file.resolve() if file.exists() else file: file for file in files}.values()), collected, flaws)


def operator_folders(sources: Mapping[str, Source], kernels: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """The folders under --kernels that may hold each operator's cases. A family has one for each inside it."""
    for root in kernels:
        for name, source in sources.items():
            for own in dict.fromkeys([source.home if source.folder else name, name]):
                if (root / own).is_dir() or own in (root.name, root.resolve().name):
                    folder = root / own if (root / own).is_dir() else root
                    yield from ((name, each) for each in (folder, folder / name) if each.is_dir())


def operators_in(sources: Mapping[str, Source], kernels: Sequence[Path]) -> list[str]:
    """Those that --kernels changes or has cases for. A founding operator's name on a folder is enough."""
    return [name for name, source in sources.items() if source.folder] + [
        name
        for name, folder in operator_folders(sources, kernels)
        if name in FOUNDING or any((folder / file).is_file() for file in (BENCH, TEST))
    ]


def default_files(sources: Mapping[str, Source], kernels: Sequence[Path]) -> list[tuple[str, Path]]:
    """Each operator's case files: the shipped ones, then those beside a user's kernels."""
    ours = [(name, shipped("cases") / name / file) for name, each in sources.items() for file in _shipped_files(each)]
    theirs = [(name, folder / file) for name, folder in operator_folders(sources, kernels) for file in (BENCH, TEST)]
    return [(name, path) for name, path in (*ours, *theirs) if path.is_file()]


def _shipped_files(source: Source) -> tuple[str, ...]:
    """An operator of the user's own may be older than the built-in of its name, and not written for its cases."""
    if source.origin != "own":
        return (BENCH, _MODEL, TEST)
    return (BENCH, TEST) if source.name in FOUNDING else ()


def _candidates(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in CASE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    ]


def _holds_cases(path: Path) -> bool:
    """Folders also hold notes, manifests and results. A JSON file that cannot be read is kept, to be reported."""
    try:
        return path.name in (BENCH, TEST) or bool(re.search(r'["“]cases["”]\s*:\s*\[', read_text(path), re.IGNORECASE))
    except Unreadable:
        return path.suffix.lower() in _JSON
