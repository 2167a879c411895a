"""A model's total on an adapter, with what explains it; and the ranking of totals."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from farm.measure.medians import median_interval
from farm.model.adapter import Adapter
from farm.model.base import Model
from farm.model.job import Side
from farm.model.network import Covered, OperatorShare, Uncovered
from farm.model.result import Result, Status, headlines


class Loss(Model):
    """What a case's nodes take beyond their roof, by the case's own time."""

    op: str
    case: str
    nodes: int
    median_us: float
    roof_us: float
    lost_us: float


class Total(Model):
    model: str
    adapter: Adapter
    side: Side | None
    status: Status
    reason: str | None
    # Of the covered nodes alone.
    total_us: float | None
    # The median's 95% interval over the rounds.
    interval: tuple[float, float] | None
    cache: str | None
    whole: bool
    # None if the job ended before that was known.
    covered: Covered | None
    operators: list[OperatorShare]
    losses: list[Loss]
    uncovered: list[Uncovered]


class ModelRank(Model):
    model: str
    name: str
    # The geometric mean, where a side has several adapters.
    total_us: float
    # Over the fastest side's. None for a side that covers other nodes than the first.
    relative_time: float | None
    whole: bool
    covered: str


def totals_of(results: Sequence[Result]) -> list[Total]:
    best = {(each.op, each.case, each.adapter.id, each.side): each for each in headlines(results)}
    return [_total(each, best) for each in best.values() if each.is_of_model]


def _total(result: Result, best: Mapping[tuple[str, str, str, Side | None], Result]) -> Total:
    parts, losses = result.model, []
    for use in parts.cases if parts else ():
        own = best.get((use.op, use.case, result.adapter.id, result.side))
        if own and own.median_us and own.roof_us and own.median_us > own.roof_us:
            lost_us = use.nodes * (own.median_us - own.roof_us)
            losses.append(Loss(**dict(use), median_us=own.median_us, roof_us=own.roof_us, lost_us=lost_us))
    return Total(
        **result.model_dump(include={"side", "status", "reason", "cache"}),
        model=result.case,
        adapter=result.adapter,
        total_us=result.median_us,
        interval=median_interval(result.round_us) if result.round_us else None,
        whole=bool(parts and parts.whole),
        covered=parts.covered if parts else None,
        operators=parts.operators if parts else [],
        losses=sorted(losses, key=lambda each: -each.lost_us),
        uncovered=parts.uncovered if parts else [],
    )


class _Entrant(NamedTuple):
    """A side, with the part of a model that it covers."""

    name: str
    share_of_nodes: float
    selection: str
    extent: str
    whole: bool


def rank_models(timed: Sequence[Result], side_of: Mapping[str, str]) -> list[ModelRank]:
    """For each model, the sides that cover most of it come first, and the fastest of those first of all."""
    models: dict[tuple[str, str], dict[_Entrant, list[float]]] = {}
    for each in timed:
        if (parts := each.model) and each.median_us:
            entrant = _Entrant(
                side_of[each.adapter.id], parts.covered.nodes, parts.selection, parts.extent, parts.whole
            )
            models.setdefault((each.case, each.case_hash), {}).setdefault(entrant, []).append(each.median_us)
    return [rank for (model, _), times in sorted(models.items()) for rank in _rank_model(model, times)]


def _rank_model(model: str, times: Mapping[_Entrant, Sequence[float]]) -> list[ModelRank]:
    means = {entrant: statistics.geometric_mean(own) for entrant, own in times.items()}
    ordered = sorted(means, key=lambda entrant: (-entrant.share_of_nodes, means[entrant], entrant.name))
    first = ordered[0]
    return [
        ModelRank(
            model=model,
            name=entrant.name,
            total_us=means[entrant],
            relative_time=means[entrant] / means[first] if entrant.selection == first.selection else None,
            whole=entrant.whole,
            covered=entrant.extent,
        )
        for entrant in ordered
    ]
