"""Asks git about a repository. Nothing here writes to it, to its index or to its work tree."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from farm.model.errors import FarmError, InputError

# A git hook sets these for its own repository.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_OBJECTS_AT_ONCE = 256


class GitError(FarmError):
    """Git refused, or is not installed."""


def git(folder: Path, *arguments: str, given: bytes = b"", timeout_s: float | None = None) -> bytes:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-C", folder, *arguments],
            env={name: value for name, value in os.environ.items() if name not in _PLACES},
            input=given,
            capture_output=True,
            timeout=timeout_s,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitError(f"cannot run git: {error}") from error
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return done.stdout


def short(commit: str) -> str:
    return commit[:10]


@dataclass(frozen=True)
class Repository:
    # The top of the work tree, or a bare repository's own folder.
    root: Path

    @classmethod
    def around(cls, place: Path) -> Self:
        """The one that holds `place`, which need not exist."""
        folder = next(each for each in (place, *place.parents) if os.path.isdir(each))  # noqa: PTH112
        try:
            root = git(folder, "rev-parse", "--show-toplevel")
        except GitError:
            root = git(folder, "rev-parse", "--absolute-git-dir")
        return cls(Path(os.fsdecode(root.removesuffix(b"\n"))).resolve())

    def text(self, *arguments: str) -> str:
        return git(self.root, *arguments).decode(errors="replace").strip()

    @property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def commit(self, revision: str) -> str:
        """Its full hash."""
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        with suppress(GitError):
            # In two steps, because a suffix would become part of a search such as `:/text`.
            if re.fullmatch("[0-9a-f]+", named := self.text(*verify, revision)):
                return self.text(*verify, f"{named}^{{commit}}")
        raise InputError(f"{revision!r} names no commit in {self.root}{self.depth_advice()}")

    def depth_advice(self) -> str:
        return "; the clone is shallow, and `git fetch --unshallow` fetches the rest" if self.is_shallow else ""

    def subject(self, commit: str) -> str:
        return self.field(commit, "%s")

    def field(self, commit: str, placeholder: str) -> str:
        return self.text("rev-list", "--max-count=1", f"--format={placeholder}", commit, "--").partition("\n")[2]

    def parents(self, commit: str) -> list[str]:
        return self.field(commit, "%P").split()

    def common_ancestor(self, first: str, second: str) -> str | None:
        with suppress(GitError):
            return self.text("merge-base", first, second)
        return None

    def between(self, old: str, new: str) -> list[str]:
        """The commits that `new` has and `old` lacks, each after its parents."""
        return self.text("rev-list", "--topo-order", "--reverse", new, f"^{old}", "--").split()

    def line(self, ancestor: str, descendant: str) -> list[str]:
        """From one to the other, each commit a parent of the next. It keeps to first parents where it can."""
        listed = self.text("rev-list", "--parents", "--ancestry-path", descendant, f"^{ancestor}", "--")
        parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
        line = [descendant]
        while line[-1] != ancestor:
            line.append(next(each for each in parents[line[-1]] if each in parents or each == ancestor))
        return line[::-1]

    def contents(self, objects: Sequence[str]) -> Iterator[bytes]:
        """As they were committed. Unlike `git archive` and a checkout, this obeys no attribute and runs no filter."""
        for start in range(0, len(objects), _OBJECTS_AT_ONCE):
            batch = objects[start : start + _OBJECTS_AT_ONCE]
            output, at = git(self.root, "cat-file", "--batch", given="\n".join([*batch, ""]).encode()), 0
            for name in batch:
                body = output.index(b"\n", at) + 1
                size = output[at:body].split()[-1]
                if not size.isdigit():
                    raise GitError(f"{self.root} lacks the object {name}")
                yield output[body : body + int(size)]
                at = body + int(size) + 1
