"""Where case files are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from farm.cases.document import Unreadable, read_text
from farm.cases.flaws import Flaw
from farm.model.paths import shipped
from farm.ops.source import Source

BENCH, TEST = "bench.json", "test.json"
_JSON = (".json", ".jsonc")
CASE_SUFFIXES = (*_JSON, ".txt", ".md")


def is_conformance(path: Path) -> bool:
    return path.stem.lower() == "test"


def named_files(paths: Sequence[Path]) -> tuple[list[Path], list[Flaw]]:
    """Each file once: those named, and the case files anywhere under the folders named."""
    files: list[Path] = []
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
        holding = dict.fromkeys(filter(_holds_cases, inside))
        files += holding
        for other in inside:
            if other not in holding and other.suffix.lower() in _JSON:
                flaws.append(Flaw("", 'has no "cases", so it is left out', warning=True, file=str(other)))
        if not holding:
            flaws.append(Flaw("", "holds no case file", file=str(path)))
    return list({file.resolve() if file.exists() else file: file for file in files}.values()), flaws


def operator_folders(sources: Mapping[str, Source], kernels: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """The operators that --kernels folders hold, each with its own folder."""
    for root in kernels:
        for name in sources:
            if (root / name).is_dir():
                yield name, root / name
            elif name in (root.name, root.resolve().name):
                yield name, root


def default_files(sources: Mapping[str, Source], kernels: Sequence[Path]) -> list[tuple[str, Path]]:
    """Each operator's case files: the shipped ones, then those beside a user's kernels."""
    folders = [*((name, shipped("cases") / name) for name in sources), *operator_folders(sources, kernels)]
    return [(name, folder / file) for name, folder in folders for file in (BENCH, TEST) if (folder / file).is_file()]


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
