"""A folder of kernels at a git revision: `REV:PATH`, and a copy of it on disk for as long as it is being read."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from farm.engine.commit_tree import CommitTree, OutOfReach
from farm.engine.git import GitError, Repository, short
from farm.model.defaults import BUILT_IN
from farm.model.errors import FarmError, InputError
from farm.ops.source import LIBRARY, SUFFIXES

# As in git, a colon inside braces belongs to the revision: `main@{12:00}:kernels`.
_REVISION_AND_PATH = re.compile(r"((?:[^:{]|\{[^}]*\})+):(.*)", re.DOTALL)
# Stands for a file that the commit cannot give. It is not text, so an operator that needs the file is refused.
_UNREADABLE = b"\xff"


@dataclass(frozen=True)
class Revision:
    repository: Repository
    commit: str
    # From the repository's root, which is the empty path.
    path: str
    # The revision as the user wrote it.
    name: str

    def __str__(self) -> str:
        return f"{self.name}:{self.path or '.'}"

    @classmethod
    def of(cls, name: str, folder: Path) -> Self:
        """`folder` is a place in a work tree, where it need not exist now."""
        repository, path = _locate(folder)
        return cls(repository, repository.commit(name), path, name)

    def at(self, commit: str) -> Self:
        return replace(self, commit=commit, name=short(commit))


@dataclass(frozen=True)
class RevisionCopy:
    revision: Revision
    # Stands for the repository's root, and has its name: a root can be an operator's folder.
    root: Path
    unreached: dict[str, str]

    @property
    def folder(self) -> Path:
        return self.root / self.revision.path

    @property
    def warnings(self) -> list[str]:
        return [f"{self.revision.name}:{path} {why}, so it is left out" for path, why in self.unreached.items()]

    def reword(self, text: str) -> str:
        """With `REV:PATH` in place of each path into the copy."""
        name = self.revision.name
        for old, new in ((f"{self.root}{os.sep}", ""), (str(self.root), "."), (str(self.root.parent), "..")):
            text = text.replace(old, f"{name}:{new}")
        return text

    def explain(self, error: FarmError) -> FarmError:
        for path, why in self.unreached.items():
            if f"{self.root / path}:" in str(error):
                return InputError(f"{self.revision.name}:{path} {why}")
        return type(error)(self.reword(str(error)))


def read_side(side: str | os.PathLike[str]) -> Path | Revision | None:
    """None for the built-in kernels. A folder that exists is itself, whatever its name."""
    text = os.fspath(side)
    if text == BUILT_IN and not Path(text).is_dir():
        return None
    match = _REVISION_AND_PATH.fullmatch(text)
    if not match or os.path.exists(text) or Path(text).drive:  # noqa: PTH110
        return Path(text)
    name, path = match.groups()
    try:
        if Path(path).is_absolute() or path.split("/")[0] in (".", ".."):
            return Revision.of(name, Path(path))
        return _from_the_root(name, path)
    except (GitError, InputError) as error:
        raise InputError(f"{text}: is no folder, and cannot be read as REV:PATH: {error}") from error


@contextmanager
def copy_of(revision: Revision) -> Iterator[RevisionCopy]:
    """Errors that are raised meanwhile name the revision, and not the copy."""
    tree = CommitTree(revision.repository, revision.commit)
    try:
        if not tree.has_folder(revision.path):
            raise InputError(f"{revision}: the commit has no such folder")
    except OutOfReach as why:
        raise InputError(f"{revision} {why}") from None
    with tempfile.TemporaryDirectory(prefix="farm-revision-") as temporary:
        root = Path(temporary).resolve() / revision.repository.root.name
        root.mkdir()
        unreached = tree.write(revision.path, root)
        if revision.path:
            unreached |= tree.write(posixpath.join(posixpath.dirname(revision.path), LIBRARY), root)
        copy = RevisionCopy(revision, root, unreached)
        _mark_gaps(copy)
        try:
            yield copy
        except FarmError as error:
            raise copy.explain(error) from None


def _mark_gaps(copy: RevisionCopy) -> None:
    """Without a file of the user's, the built-in one of its name would be measured in its place."""
    for path, why in copy.unreached.items():
        gap = copy.root / path
        is_operator = (copy.folder / "op.py").is_file()
        if gap.name == LIBRARY and gap.parent == (copy.folder.parent if is_operator else copy.folder).resolve():
            raise InputError(f"{copy.revision.name}:{path} {why}")
        if gap.suffix in (*SUFFIXES, ".json"):
            gap.parent.mkdir(parents=True, exist_ok=True)
            gap.write_bytes(_UNREADABLE)


def _from_the_root(name: str, path: str) -> Revision:
    """As git reads it. Where git would only suggest the path from the current folder, that one is taken."""
    root = Repository.around(Path.cwd()).root
    from_root = Revision.of(name, root / path)
    if path and root != Path.cwd() and not _exists(from_root):
        with suppress(InputError):
            if _exists(from_here := Revision.of(name, Path(path))):
                return from_here
    return from_root


def _exists(revision: Revision) -> bool:
    with suppress(OutOfReach):
        return CommitTree(revision.repository, revision.commit).has_folder(revision.path)
    return True


def _locate(folder: Path) -> tuple[Repository, str]:
    """The current repository if the folder is its own, through a link or a submodule too; else the folder's."""
    place = Path(os.path.normpath(folder.absolute()))
    with suppress(GitError, ValueError):
        current = Repository.around(Path.cwd())
        path = place.relative_to(current.root)
        clones = [each for each in (path, *path.parents)[:-1] if (current.root / each / ".git").exists()]
        if not clones or current.text("--literal-pathspecs", "ls-files", "--", str(clones[-1])):
            return current, "/".join(path.parts)
    try:
        repository = Repository.around(place.resolve())
        return repository, "/".join(place.resolve().relative_to(repository.root).parts)
    except (GitError, ValueError) as error:
        raise InputError(f"{folder}: {error}") from error
