"""Takes a request in: reads its files, with users' code kept out of this process, and notes where it came from."""

import getpass
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from farm.engine.provenance import provenance
from farm.engine.revisions import Revision, RevisionCopy, copy_of
from farm.model.job import Job
from farm.model.paths import shipped
from farm.model.request import Prepared, Request
from farm.workers.child import Child
from farm.workers.isolation import isolated

# None stands for the built-in kernels.
Sides = tuple[Path | Revision | None, Path | Revision | None]


def take_in(
    request: Request, *, sides: Sides | None = None, tune: bool = False, child: Child | None = None
) -> Prepared:
    """The jobs of a `measure` run, of an `ab` run if `sides` are given, or of a `tune` run."""
    if sides:
        prepared = _take_in_sides(request, sides, child)
    elif request.kernels:
        prepared = isolated(_prepare, request, tune, timeout_s=request.settings.timeout_s, child=child)
    else:
        prepared = _prepare(request, tune)
    kernels = (sides[1] if sides else request.kernels) or shipped("kernels")
    origin = {"commit": kernels.commit} if isinstance(kernels, Revision) else provenance(kernels, prepared)
    return _updated(prepared, user=_user(), **origin)


def _take_in_sides(request: Request, sides: Sides, child: Child | None) -> Prepared:
    with ExitStack() as stack:
        opened = [stack.enter_context(copy_of(side)) if isinstance(side, Revision) else side for side in sides]
        copies = [side for side in opened if isinstance(side, RevisionCopy)]
        folders = [side.folder if isinstance(side, RevisionCopy) else side for side in opened]
        reword = partial(_reworded, copies)
        timeout_s = request.settings.timeout_s
        prepared = isolated(_prepare_sides, request, *folders, timeout_s=timeout_s, child=child, reword=reword)
    warnings = [*(line for copy in copies for line in copy.warnings), *map(reword, prepared.warnings)]
    jobs = [_relabelled(job, reword) for job in prepared.submission.jobs]
    return _updated(replace(prepared, warnings=list(dict.fromkeys(warnings))), jobs=jobs)


def _prepare(request: Request, tune: bool) -> Prepared:
    # Imported here, so that a parent which leaves this to its child need not load NumPy.
    from farm.engine.preparing import prepare, prepare_tune

    return prepare_tune(request) if tune else prepare(request)


def _prepare_sides(request: Request, a: Path | None, b: Path | None) -> Prepared:
    from farm.engine.lost_cases import lost_cases
    from farm.engine.preparing import prepare_ab

    prepared = prepare_ab(request, a, b)
    return replace(prepared, lost=lost_cases(request, prepared, b))


def _reworded(copies: Sequence[RevisionCopy], text: str) -> str:
    for copy in copies:
        text = copy.reword(text)
    return text


def _relabelled(job: Job, reword: Callable[[str], str]) -> Job:
    candidates = (each.model_copy(update={"folder": each.folder and reword(each.folder)}) for each in job.candidates)
    return job.model_copy(update={"candidates": tuple(candidates)})


def _updated(prepared: Prepared, **fields: Any) -> Prepared:
    return replace(prepared, submission=prepared.submission.model_copy(update=fields))


def _user() -> str | None:
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None
