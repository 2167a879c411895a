"""From what the user asked for to a matrix of jobs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from farm.cases.selection import Selected, Selection, select_cases
from farm.model.base import Model, Tunables, content_hash
from farm.model.errors import InputError
from farm.model.job import Candidate, Job, Kind, Settings, Submission
from farm.ops.loader import load_operator
from farm.ops.source import Source, find_sources

MAX_TUNING_CANDIDATES = 10_000


class Request(Model):
    """The options that `submit`, `run`, `tune`, `ab` and schedules share."""

    paths: list[Path] = []
    suite: str | None = None
    ops: list[str] = []
    cases: list[str] = []
    adapters: list[str] = []
    kernels: Path | None = None
    shard: bool = False
    tuned: bool = False
    settings: Settings = Settings()

    @property
    def title(self) -> str:
        parts = [f"suite {self.suite}"] if self.suite else []
        parts += [f"kernels {self.kernels.resolve().name}"] if self.kernels else []
        return " ".join([*parts, *(path.name for path in self.paths), *self.ops, *self.cases]) or "suite all"


@dataclass(frozen=True)
class Prepared:
    submission: Submission
    # The cases and operator folders that the jobs name, by hash.
    blobs: dict[str, bytes]
    warnings: list[str]


def prepare(request: Request) -> Prepared:
    """A job for each case and each combination of its file's tunables."""
    sources = find_sources(request.kernels)
    selection = _select(request, sources, [request.kernels])
    work = [
        (selected, [_candidate(sources[selected.op], tunables)])
        for selected in selection.cases
        for tunables in _configurations(selected, {})
    ]
    return _prepared(request, "measure", work, [sources], selection)


def prepare_ab(request: Request, a: Path, b: Path) -> Prepared:
    """The same jobs, each with a candidate from either folder, for the operators that the folders hold."""
    sides = [find_sources(a), find_sources(b)]
    own = [name for name in sides[0] if name in sides[1] and (sides[0][name].folder or sides[1][name].folder)]
    if not own:
        raise InputError(f"{a} and {b} have no operator in common")
    asked = request if request.ops or request.paths else request.model_copy(update={"ops": own})
    shared = {name: source for name, source in sides[1].items() if name in sides[0]}
    selection = _select(asked, shared, [b if any(b.rglob("bench.json")) else a])
    if not any(selected.op in own for selected in selection.cases):
        raise InputError(f"neither {a} nor {b} has kernels for the selected cases; they share {', '.join(own)}")
    lone = sorted(sides[0].keys() ^ sides[1].keys())
    selection.warnings.extend(f"{name} is in only one of the folders, so it is not compared" for name in lone)
    work = [
        (selected, [_candidate(side[selected.op], tunables) for side in sides])
        for selected in selection.cases
        for tunables in _configurations(selected, {})
    ]
    return _prepared(request, "ab", work, sides, selection)


def prepare_tune(request: Request) -> Prepared:
    """A job for each case, with every variant and every combination of the operator's and the file's tunables."""
    sources = find_sources(request.kernels)
    selection = _select(request, sources, [request.kernels])
    work = []
    for selected in selection.cases:
        source = sources[selected.op]
        operator = load_operator(source)
        configurations = list(_configurations(selected, operator.tunables))
        variants = operator.hooks.variants
        work.append((selected, [_candidate(source, each, name) for name in variants for each in configurations]))
    return _prepared(request, "tune", work, [sources], selection)


def _select(request: Request, sources: Mapping[str, Source], kernels: Sequence[Path | None]) -> Selection:
    folders = [folder for folder in kernels if folder]
    return select_cases(sources, request.paths, request.suite, request.ops, request.cases, folders)


def _configurations(selected: Selected, own: Mapping[str, Sequence[Any]]) -> Iterator[Tunables]:
    pinned = {name: [value] for name, value in selected.case.tunables.items()}
    space = {name: list(dict.fromkeys(values)) for name, values in {**own, **selected.tunable_space, **pinned}.items()}
    if math.prod(map(len, space.values())) > MAX_TUNING_CANDIDATES:
        raise InputError(f"{selected.op} {selected.case.name}: more than {MAX_TUNING_CANDIDATES} sets of tunables")
    for values in itertools.product(*space.values()):
        yield dict(zip(space, values, strict=True))


def _candidate(source: Source, tunables: Tunables, variant: str | None = None) -> Candidate:
    return Candidate(source_hash=source.hash, folder=source.folder, variant=variant, tunables=tunables)


def _prepared(
    request: Request,
    kind: Kind,
    work: Sequence[tuple[Selected, Sequence[Candidate]]],
    sides: Sequence[Mapping[str, Source]],
    selection: Selection,
) -> Prepared:
    # The conformance suite is a check of a driver's answers; its cases are too small to time.
    check_only = request.settings.check_only or (request.suite == "conformance" and kind == "measure")
    settings = request.settings.model_copy(update={"check_only": check_only})
    blobs = {side[selected.op].hash: side[selected.op].blob for selected, _ in work for side in sides}
    jobs = []
    for selected, candidates in work:
        blob = selected.case.to_blob()
        name = content_hash(blob)
        blobs[name] = blob
        identity = {"kind": kind, "op": selected.op, "case": selected.case.name, "case_hash": name}
        jobs.append(Job.model_validate({**identity, "candidates": candidates, "settings": settings}))
    submission = Submission(
        jobs=jobs, adapters=request.adapters, shard=request.shard, tuned=request.tuned, title=request.title
    )
    return Prepared(submission, blobs, [*selection.warnings, *_unused_folders(sides, {job.op for job in jobs})])


def _unused_folders(sides: Sequence[Mapping[str, Source]], ops: set[str]) -> Iterator[str]:
    """A renamed copy of a built-in operator replaces nothing, and its author would take the built-in's times for it."""
    for side in sides:
        own = {name: source.shown(name) for name, source in side.items() if source.folder}
        if own and ops.isdisjoint(own):
            yield (
                f"no selected case uses {', '.join(own.values())}, so the built-in kernels are measured;"
                " a folder replaces the operator that it is named after"
            )
