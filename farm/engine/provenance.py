"""Which commit a folder of kernels comes from, and whether it is exactly that commit."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from farm.engine.commit_tree import CommitTree, OutOfReach
from farm.engine.git import GitError, Repository, git
from farm.model.errors import InputError
from farm.model.job import Checkout
from farm.model.request import Prepared
from farm.ops.source import LIBRARY, Source

_GIT_TIMEOUT_S = 10
_KERNEL_FILES = ("*.py", "*.wgsl", "*bench.json", "*test.json")


def provenance(folder: Path, prepared: Prepared) -> dict[str, Any]:
    """Fields of a run's Origin, or none for a folder that git does not track, such as a package inside a checkout."""
    with suppress(GitError, InputError):
        if git(folder, "ls-files", timeout_s=_GIT_TIMEOUT_S):
            return _of_tracked(folder, prepared)
    return {}


def _of_tracked(folder: Path, prepared: Prepared) -> dict[str, Any]:
    repository = Repository.around(folder.resolve())
    commit, submission = repository.commit("HEAD"), prepared.submission
    sources = _own_sources(prepared)
    dirty = _has_changes(folder) or not _are_committed(sources.values(), repository, commit)
    if dirty or not sources or submission.tuned or submission.jobs[0].kind != "measure":
        return {"commit": commit, "dirty": dirty}
    # One operator's folder and the folder around it have the same history.
    parent = Path(next(iter(sources.values())).folder or "").resolve()
    first = repository.text("rev-list", "--max-parents=0", "--first-parent", commit, "--")
    checkout = Checkout(
        first_commit=None if repository.is_shallow else first,
        folder=parent.relative_to(repository.root).as_posix() if parent.is_relative_to(repository.root) else ".",
        ops=sorted(sources),
        committed_at=int(repository.field(commit, "%ct") or 0),
        depth=int(repository.text("rev-list", "--count", commit, "--")),
    )
    return {"commit": commit, "dirty": False, "checkout": checkout}


def _own_sources(prepared: Prepared) -> dict[str, Source]:
    """By operator, without the built-in ones. In an `ab` run, B's."""
    newest = {job.op: job.candidates[-1] for job in prepared.submission.jobs if job.only != "a" and job.parts is None}
    return {
        op: Source.from_blob(prepared.blobs[candidate.source_hash], candidate.folder)
        for op, candidate in newest.items()
        if candidate.folder
    }


def _has_changes(folder: Path) -> bool:
    library = folder.resolve().parent / LIBRARY
    status = ("status", "--porcelain", "--untracked-files=all", "--", *_KERNEL_FILES)
    if (folder / "op.py").is_file():
        with suppress(GitError):
            if git(library, *status, timeout_s=_GIT_TIMEOUT_S):
                return True
    return bool(git(folder, *status, timeout_s=_GIT_TIMEOUT_S))


def _are_committed(sources: Collection[Source], repository: Repository, commit: str) -> bool:
    """`git status` overlooks files that are ignored, assumed unchanged, in a submodule or behind a link."""
    named = {Path(source.folder or "", path) for source in sources for path in source.files}
    files = {path.resolve() for path in named if path.is_file()}
    if not files:
        return True
    try:
        on_disk = {file.relative_to(repository.root).as_posix(): file.read_bytes() for file in files}
        committed = CommitTree(repository, commit).read(on_disk)
    except (ValueError, OSError, KeyError, OutOfReach):
        return False
    return all(
        path in committed and committed[path].splitlines() == text.splitlines() for path, text in on_disk.items()
    )
