"""From what the user asked for to a matrix of jobs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from farm.cases.selection import Selected, Selection, select_cases
from farm.engine.sides import Folder, cases_of_both
from farm.model.base import Tunables, content_hash
from farm.model.errors import InputError
from farm.model.job import Candidate, Job, Kind, Submission
from farm.model.request import Prepared, Request
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.source import Source

MAX_TUNING_CANDIDATES = 10_000


class _Work(NamedTuple):
    selected: Selected
    candidates: Sequence[Candidate]
    # Further fields of its job.
    fields: Mapping[str, Any] = {}


def prepare(request: Request) -> Prepared:
    """A job for each case and each combination of its file's tunables."""
    sources = find_sources(request.kernels)
    selection = _select(request, sources)
    work = [
        _Work(selected, [_candidate(sources[selected.op], tunables)])
        for selected in selection.cases
        for tunables in _configurations(selected, {})
    ]
    return _prepared(request, "measure", work, [sources], selection.warnings)


def prepare_ab(request: Request, a: Path | None, b: Path | None, *, accept_checks: bool = False) -> Prepared:
    """The same jobs, each with a candidate from either folder, for the operators that the folders hold."""
    sides = {"a": find_sources(a), "b": find_sources(b)}
    asked = (request.paths, request.suite, request.ops, request.cases)
    cases, warnings = cases_of_both(Folder(a, sides["a"]), Folder(b, sides["b"]), *asked, accept_checks)
    work = [
        _Work(
            case.selected,
            [_candidate(sides[side][case.selected.op], tunables) for side in case.only or "ab"],
            {"case": case.name, "only": case.only, "redefined": case.redefined},
        )
        for case in cases
        for tunables in _configurations(case.selected, {})
    ]
    settings = request.settings.model_copy(update={"accept_checks": accept_checks})
    return _prepared(request.model_copy(update={"settings": settings}), "ab", work, list(sides.values()), warnings)


def prepare_tune(request: Request) -> Prepared:
    """A job for each case, with every variant and every combination of the operator's and the file's tunables."""
    sources = find_sources(request.kernels)
    selection = _select(request, sources)
    work = []
    for selected in selection.cases:
        source = sources[selected.op]
        operator = load_operator(source)
        configurations = list(_configurations(selected, operator.tunables))
        variants = operator.hooks.variants
        work.append(_Work(selected, [_candidate(source, each, name) for name in variants for each in configurations]))
    return _prepared(request, "tune", work, [sources], selection.warnings)


def _select(request: Request, sources: Mapping[str, Source]) -> Selection:
    folders = [request.kernels] if request.kernels else []
    return select_cases(sources, request.paths, request.suite, request.ops, request.cases, folders)


def _configurations(selected: Selected, own: Mapping[str, Sequence[Any]]) -> Iterator[Tunables]:
    space = {name: list(dict.fromkeys(values)) for name, values in {**own, **selected.tunable_space}.items()}
    if math.prod(map(len, space.values())) > MAX_TUNING_CANDIDATES:
        raise InputError(f"{selected.op} {selected.case.name}: more than {MAX_TUNING_CANDIDATES} sets of tunables")
    for values in itertools.product(*space.values()):
        yield dict(zip(space, values, strict=True))


def _candidate(source: Source, tunables: Tunables, variant: str | None = None) -> Candidate:
    return Candidate(source_hash=source.hash, folder=source.folder, variant=variant, tunables=tunables)


def _prepared(
    request: Request,
    kind: Kind,
    work: Sequence[_Work],
    sides: Sequence[Mapping[str, Source]],
    warnings: Sequence[str],
) -> Prepared:
    # The conformance suite is a check of a driver's answers; its cases are too small to time.
    check_only = request.settings.check_only or (request.suite == "conformance" and kind == "measure")
    settings = request.settings.model_copy(update={"check_only": check_only})
    ops = {each.selected.op for each in work}
    blobs = {source.hash: source.blob for side in sides for op, source in side.items() if op in ops}
    jobs = []
    for selected, candidates, fields in work:
        blob = selected.case.to_blob()
        name = content_hash(blob)
        blobs[name] = blob
        identity = {"kind": kind, "op": selected.op, "case": selected.case.name, "case_hash": name}
        jobs.append(Job.model_validate({**identity, **fields, "candidates": candidates, "settings": settings}))
    submission = Submission(
        jobs=jobs,
        adapters=request.adapters,
        runtimes=request.runtimes,
        shard=request.shard,
        tuned=request.tuned,
        title=request.description,
        tags=request.tags,
    )
    return Prepared(submission, blobs, [*warnings, *_unused_folders(sides, ops)])


def _unused_folders(sides: Sequence[Mapping[str, Source]], ops: set[str]) -> Iterator[str]:
    """A renamed copy of a built-in operator replaces nothing, and its author would take the built-in's times for it."""
    for side in sides:
        own = {name: source.shown(source.home) for name, source in side.items() if source.folder}
        if own and ops.isdisjoint(own) and not ops.isdisjoint(side):
            yield (
                f"no selected case uses {', '.join(dict.fromkeys(own.values()))}, so the built-in kernels are measured;"
                " a folder replaces the operator that it is named after"
            )
