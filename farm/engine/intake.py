"""Takes a request in: reads its files, with users' code kept out of this process, and notes where it came from."""

import getpass
import os
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from farm.model.paths import shipped
from farm.model.request import Prepared, Request
from farm.workers.child import Child
from farm.workers.isolation import isolated

_GIT_TIMEOUT_S = 10
# A git hook sets these for its own repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")

Sides = tuple[Path, Path]


def take_in(
    request: Request, *, sides: Sides | None = None, tune: bool = False, child: Child | None = None
) -> Prepared:
    """The jobs of a `measure` run, of an `ab` run if `sides` are given, or of a `tune` run."""
    if sides or request.kernels:
        prepared = isolated(_prepare, request, sides, tune, timeout_s=request.settings.timeout_s, child=child)
    else:
        prepared = _prepare(request, sides, tune)
    origin = {"user": _user(), **_commit_of(sides[1] if sides else request.kernels or shipped("kernels"))}
    return replace(prepared, submission=prepared.submission.model_copy(update=origin))


def _prepare(request: Request, sides: Sides | None, tune: bool) -> Prepared:
    # Imported here, so that a parent which leaves this to its child need not load NumPy.
    from farm.engine.preparing import prepare, prepare_ab, prepare_tune

    if sides:
        return prepare_ab(request, *sides, accept_checks=request.settings.accept_checks)
    return prepare_tune(request) if tune else prepare(request)


def _user() -> str | None:
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def _commit_of(folder: Path) -> dict[str, Any]:
    """Nothing for a folder that git does not track, such as a package installed inside somebody's checkout."""
    library = folder.resolve().parent / "_lib" if (folder / "op.py").is_file() else None
    if not _git(folder, "ls-files") or not (commit := _git(folder, "rev-parse", "--verify", "--quiet", "HEAD")):
        return {}
    status = ("status", "--porcelain", "--untracked-files=all", "--", "*.py", "*.wgsl")
    return {"commit": commit, "dirty": any(_git(each, *status) for each in (folder, library) if each)}


def _git(folder: Path, *arguments: str) -> str:
    """Its output; none if it fails or is not installed."""
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.quotePath=true", "-C", folder, *arguments],
            env={name: value for name, value in os.environ.items() if name not in _GIT_PLACES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_GIT_TIMEOUT_S,
            check=True,
        ).stdout.strip()
    return ""
