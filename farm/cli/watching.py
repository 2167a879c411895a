"""Waits for an author to save."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from farm.cases.locations import CASE_SUFFIXES
from farm.ops.source import LIBRARY, SUFFIXES

_ARMING_MS = 100


def changes(paths: Iterable[Path | None]) -> Iterator[None]:
    """Yields at once, and then after each save of these files, or of a kernel or case file in these folders.

    Saves that come while the caller is busy are kept, and yield once between them.
    """
    import watchfiles

    roots = [path.resolve() for path in paths if path]
    roots += [root.parent / LIBRARY for root in roots if (root / "op.py").is_file()]

    def matters(_: object, changed: str) -> bool:
        path = Path(changed)
        inside = path.suffix in (*SUFFIXES, *CASE_SUFFIXES) or path.is_dir()
        return path in roots or (inside and _is_visible(path) and any(path.is_relative_to(root) for root in roots))

    while True:
        folders = _folders(roots)
        # The first batch, empty or not, shows that the watcher is armed.
        batches = watchfiles.watch(
            *folders, watch_filter=matters, recursive=False, rust_timeout=_ARMING_MS, yield_on_timeout=True
        )
        for count, batch in enumerate(batches):
            if batch and _folders(roots) != folders:
                break
            if batch or count == 0:
                yield


def _folders(roots: list[Path]) -> set[Path]:
    # Many editors save by renaming a new file over the old one, which only its folder sees.
    parents = {next(parent for parent in root.parents if parent.is_dir()) for root in roots if root.parents}
    return parents | {folder for root in roots for folder in _tree(root)}


def _tree(folder: Path) -> Iterator[Path]:
    if folder.is_dir():
        yield folder
        for child in filter(_is_visible, folder.iterdir()):
            if not child.is_symlink():
                yield from _tree(child)


def _is_visible(path: Path) -> bool:
    return not path.name.startswith((".", "__pycache__"))
