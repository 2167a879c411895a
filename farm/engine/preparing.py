"""From what the user asked for to a matrix of jobs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from farm.cases.selection import Selected, Selection, select_cases
from farm.engine.sides import Folder, cases_of_both
from farm.engine.totals import total_job
from farm.model.base import Tunables, content_hash
from farm.model.defaults import SEARCH_S
from farm.model.errors import InputError
from farm.model.job import Candidate, Job, Kind, Search, Submission
from farm.model.request import Prepared, Request
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.source import Source

if TYPE_CHECKING:
    from farm.cases.from_model.wiring import Wired

# Up to so many candidates, `tune` tries them all.
MOST_LISTED = 256


class _Work(NamedTuple):
    selected: Selected
    candidates: Sequence[Candidate]
    # Further fields of its job.
    fields: Mapping[str, Any] = {}


def prepare(request: Request) -> Prepared:
    """A job for each case and each combination of its file's tunables."""
    sources = find_sources(request.kernels)
    if request.models:
        return _prepare_models(request, "measure", [sources])
    selection = _select(request, sources)
    work = [
        _Work(selected, [_candidate(sources[selected.op], tunables)])
        for selected in selection.cases
        for tunables in _combinations(_space(selected, {}))
    ]
    return _prepared(request, "measure", work, [sources], selection.warnings)


def prepare_ab(request: Request, a: Path | None, b: Path | None) -> Prepared:
    """The same jobs, each with a candidate from either folder, for the operators that the folders hold."""
    sides = {"a": find_sources(a), "b": find_sources(b)}
    if request.models:
        return _prepare_models(request, "ab", list(sides.values()))
    cases, warnings = cases_of_both(Folder(a, sides["a"]), Folder(b, sides["b"]), request)
    work = [
        _Work(
            case.selected,
            [_candidate(sides[side][case.selected.op], tunables) for side in case.only or "ab"],
            {"case": case.name, "only": case.only, "redefined": case.redefined},
        )
        for case in cases
        for tunables in _combinations(_space(case.selected, {}))
    ]
    return _prepared(request, "ab", work, list(sides.values()), warnings)


def prepare_tune(request: Request) -> Prepared:
    """A job for each case, with every variant. It lists each combination of tunables, or searches among them."""
    sources = find_sources(request.kernels)
    selection = _select(request, sources)
    if request.search_s and request.search_s >= request.settings.timeout_s:
        raise InputError(f"--search must be less than the --timeout of {request.settings.timeout_s:g} s")
    work = []
    for selected in selection.cases:
        source = sources[selected.op]
        operator = load_operator(source)
        space, variants = _space(selected, operator.tunables), operator.hooks.variants
        if request.search_s is None and len(variants) * math.prod(map(len, space.values())) <= MOST_LISTED:
            configurations, fields = list(_combinations(space)), {}
        else:
            configurations = [{name: values[0] for name, values in space.items()}]
            budget_s = request.search_s or min(SEARCH_S, request.settings.timeout_s / 2)
            fields = {"search": Search(space=space, budget_s=budget_s)}
        candidates = [_candidate(source, each, name) for name in variants for each in configurations]
        work.append(_Work(selected, candidates, fields))
    return _prepared(request, "tune", work, [sources], selection.warnings)


def _prepare_models(request: Request, kind: Kind, sides: Sequence[Mapping[str, Source]]) -> Prepared:
    """A job for each distinct case, and then one for each model's total. A case that models share runs once."""
    shared = {op: source for op, source in sides[0].items() if op in sides[-1]}
    models = _wired(request, shared)
    cases = _distinct_cases(models)
    work = [_Work(each, _candidates_of(sides, each.op)) for each in cases]
    lone = sorted(sides[0].keys() ^ sides[-1].keys())
    warnings = [f"{op} is in only one of the folders, so both sides leave its nodes out" for op in lone]
    jobs, blobs = _jobs(request, kind, work, sides)
    parts = {(job.op, job.case): job for job in jobs}
    if kind == "ab":
        # The others are verified for the replay, but both sides would time the same kernel.
        jobs = [job for job in jobs if job.candidates[0] != job.candidates[1]]
        if not jobs:
            raise InputError("both sides have the same kernels for every node of the model")
    for model in models:
        total, own_blobs = total_job(model, [parts[op, case.name] for op, case in model.cases], kind, request.settings)
        jobs, blobs = [*jobs, total], blobs | own_blobs
    return _submitted(request, jobs, blobs, [*warnings, *_unused_folders(sides, {each.op for each in cases})])


def _wired(request: Request, sources: Mapping[str, Source]) -> list["Wired"]:
    # Imported here, because the onnx package is slow to load.
    from farm.cases.from_model.reading import read_models
    from farm.cases.from_model.wiring import wire_all

    return wire_all(read_models(request.models, request.dims, sources, strict=True))


def _distinct_cases(models: Sequence["Wired"]) -> list[Selected]:
    return list({(op, case.name): Selected(op, case, {}) for model in models for op, case in model.cases}.values())


def _candidates_of(sides: Sequence[Mapping[str, Source]], op: str) -> list[Candidate]:
    """Sides with the same files get the same candidate, whatever their folders are called."""
    first = sides[0][op]
    return [_candidate(first if side[op].hash == first.hash else side[op], {}) for side in sides]


def _select(request: Request, sources: Mapping[str, Source]) -> Selection:
    if request.models:
        if not (cases := _distinct_cases(_wired(request, sources))):
            raise InputError(f"{request.models[0]}: no node could be made a case; `farm model` says why")
        return Selection(cases, [])
    folders = [request.kernels] if request.kernels else []
    return select_cases(sources, request.paths, request.suite, request.ops, request.cases, folders)


def _space(selected: Selected, own: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    return {name: list(dict.fromkeys(values)) for name, values in {**own, **selected.tunable_space}.items()}


def _combinations(space: Mapping[str, Sequence[Any]]) -> Iterator[Tunables]:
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
    jobs, blobs = _jobs(request, kind, work, sides)
    return _submitted(request, jobs, blobs, [*warnings, *_unused_folders(sides, {job.op for job in jobs})])


def _jobs(
    request: Request, kind: Kind, work: Sequence[_Work], sides: Sequence[Mapping[str, Source]]
) -> tuple[list[Job], dict[str, bytes]]:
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
    return jobs, blobs


def _submitted(request: Request, jobs: list[Job], blobs: dict[str, bytes], warnings: list[str]) -> Prepared:
    submission = Submission(
        jobs=jobs,
        adapters=request.adapters,
        runtimes=request.runtimes,
        shard=request.shard,
        tuned=request.tuned,
        title=request.description,
        tags=request.tags,
    )
    return Prepared(submission, blobs, warnings)


def _unused_folders(sides: Sequence[Mapping[str, Source]], ops: set[str]) -> Iterator[str]:
    """A renamed copy of a built-in operator replaces nothing, and its author would take the built-in's times for it."""
    for side in sides:
        own = {name: source.shown(source.home) for name, source in side.items() if source.folder}
        if own and ops.isdisjoint(own) and not ops.isdisjoint(side):
            yield (
                f"no selected case uses {', '.join(dict.fromkeys(own.values()))}, so the built-in kernels are measured;"
                " a folder replaces the operator that it is named after"
            )
