"""The files of one commit, with its links and submodules followed as a checkout would follow them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from farm.engine.git import GitError, Repository, git

_LINK, _SUBMODULE = "120000", "160000"
_MAX_LINKS = 40


class _Entry(NamedTuple):
    mode: str
    name: str
    repository: Repository


class OutOfReach(Exception):
    """The commit does not hold what a path leads to. The message says why."""


class CommitTree:
    """Paths are relative to the repository's root, which is the empty path."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._root = repository.root
        self._entries: dict[str, _Entry] = {}
        self._add(repository, commit, "")

    def has_folder(self, path: str) -> bool:
        real = self._resolve(path)
        return real not in self._entries and (not real or any(self._under(real)))

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of the paths that are files. They hold no links."""
        return dict(self._contents([path for path in paths if self._resolve(path) in self._entries]))

    def write(self, path: str, root: Path) -> dict[str, str]:
        """Writes `path` and all that its links lead to under `root`. Gives what is out of reach, and why."""
        files: dict[str, None] = {}
        links: dict[str, str] = {}
        unreached: dict[str, str] = {}
        waiting, seen = [path], set()
        while waiting:
            if (wanted := waiting.pop()) in seen:
                continue
            seen.add(wanted)
            passed: dict[str, str] = {}
            try:
                real = self._resolve(wanted, passed)
            except OutOfReach as why:
                unreached[wanted] = str(why)
                continue
            links |= passed
            for name in self._under(real):
                if self._entries[name].mode in (_LINK, _SUBMODULE):
                    waiting.append(name)
                else:
                    files[name] = None
        for name, content in self._contents(files):
            _with_parent(root / name).write_bytes(content)
        for name, target in links.items():
            if not (root / name).is_symlink():
                _with_parent(root / name).symlink_to(root / target)
        return unreached

    def _add(self, repository: Repository, commit: str, prefix: str) -> None:
        for line in git(repository.root, "ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]:
            about, _, path = os.fsdecode(line).partition("\t")
            mode, _, name = about.split()
            # Git checks out no such path either.
            if {"", ".", ".."}.isdisjoint(path.split("/")):
                self._entries[prefix + path] = _Entry(mode, name, repository)

    def _under(self, path: str) -> list[str]:
        if path in self._entries:
            return [path]
        prefix = f"{path}/" if path else ""
        return [name for name in self._entries if name.startswith(prefix)]

    def _resolve(self, path: str, links: dict[str, str] | None = None) -> str:
        """The path without links. Those that it passes are added to `links`, each with its target."""
        ahead, behind, followed = list(PurePosixPath(path).parts), list[str](), 0
        while ahead:
            part = ahead.pop(0)
            if part == "..":
                if not behind:
                    raise OutOfReach("is a link that leads out of the repository")
                behind.pop()
                continue
            here = "/".join([*behind, part])
            entry = self._entries.get(here)
            if entry and entry.mode == _LINK:
                target = PurePosixPath(os.fsdecode(next(entry.repository.contents([entry.name]))))
                if target.is_absolute() or os.path.normpath(Path(*behind, target)).split(os.sep)[0] == "..":  # noqa: PTH206
                    raise OutOfReach("is a link that leads out of the repository")
                if (followed := followed + 1) > _MAX_LINKS:
                    raise OutOfReach("is a link that leads in a circle")
                if links is not None:
                    links[here] = str(PurePosixPath(*behind, target))
                ahead[:0] = target.parts
                continue
            if entry and entry.mode == _SUBMODULE:
                self._open_submodule(here, entry.name)
            behind.append(part)
        return "/".join(behind)

    def _open_submodule(self, path: str, commit: str) -> None:
        with suppress(GitError):
            self._add(Repository.around(self._root / path), commit, f"{path}/")
            del self._entries[path]
            return
        raise OutOfReach(f"needs the commit {commit} of the submodule {path}, which has not been fetched")

    def _contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for repository, group in groupby(paths, lambda path: self._entries[path].repository):
            names = list(group)
            yield from zip(names, repository.contents([self._entries[name].name for name in names]), strict=True)


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
