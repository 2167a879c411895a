"""Ranks vendors, drivers, back ends, runtimes or adapters over the cases that they all ran."""

import statistics
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, cast, get_args

from farm.model.adapter import TAG_LENGTH, Adapter, driver_names
from farm.model.base import Model
from farm.model.errors import InputError
from farm.model.names import short_names
from farm.model.result import FAILED, Result, headlines
from farm.store.database import Store
from farm.store.results import settled_results
from farm.verdicts.cliffs import Cliff, find_cliffs, setup_of
from farm.verdicts.pairing import by_case
from farm.verdicts.totals import ModelRank, rank_models

By = Literal["vendor", "driver", "backend", "runtime", "adapter"]
_Case = tuple[str, str, str]


class Rank(Model):
    """One side. Its figures are geometric means over the shared cases, and None if it has none of them."""

    name: str
    adapters: list[str]
    # Whether all its adapters are software ones, or else whether some are.
    software: bool
    partly_software: bool = False
    time_us: float | None
    # Its time over the fastest side's.
    relative_time: float | None
    roof_share: float | None
    # Coverage: of `Ranking.cases`, how many it timed, and how many it failed in any configuration.
    timed: int
    failed: int


class Ranking(Model):
    by: By
    cases: int
    shared_cases: int
    # Fastest first.
    standings: list[Rank]
    cliffs: list[Cliff]
    warnings: list[str]
    # Whole models' totals, which stay out of the means.
    models: list[ModelRank] = []
    # Short names, by id.
    adapter_names: dict[str, str] = {}


def rank_runs(store: Store, run_ids: Iterable[str], by: str) -> Ranking:
    """Over the latest results that these runs have for each case and adapter."""
    if by not in get_args(By):
        raise InputError(f"--by: {by!r} is not one of {', '.join(get_args(By))}")
    return rank(latest_results(settled_results(store, run_id) for run_id in run_ids), cast(By, by))


def rank(results: Sequence[Result], by: By) -> Ranking:
    """A side with several adapters gets, for each case, the geometric mean over those that timed it."""
    if any(result.side for result in results):
        raise InputError("an `ab` run cannot be ranked; `farm compare RUN` gives its verdicts")
    names = short_names(result.adapter for result in results)
    timed = [result for result in headlines(results) if result.median_us]
    cliffs = find_cliffs([each for each in timed if not each.is_of_model])
    unlike: list[str] = []
    if by == "runtime":
        left_out, unlike = _unlike_adapters(_adapters_of(timed))
        results, timed = ([each for each in some if each.adapter.id not in left_out] for some in (results, timed))
    side_of = _side_names(_adapters_of(results), by)
    models = rank_models(timed, side_of)
    results, timed = ([each for each in some if not each.is_of_model] for some in (results, timed))
    sides: dict[str, dict[_Case, list[Result]]] = {side_of[result.adapter.id]: {} for result in results}
    for result in timed:
        sides[side_of[result.adapter.id]].setdefault((result.op, result.case, result.case_hash), []).append(result)
    # A side that timed nothing is listed last, and does not empty the others' ranking.
    timed_cases = [set(cases) for cases in sides.values() if cases]
    shared = sorted(set.intersection(*timed_cases)) if timed_cases else []
    ranked = {name: [cases[case] for case in shared] for name, cases in sides.items() if cases}
    times = {name: _mean(_mean(r.median_us for r in case) for case in cases) for name, cases in ranked.items()}
    fastest = min(filter(None, times.values()), default=None)

    everything: dict[str, list[Result]] = {name: [] for name in sides}
    for result in results:
        everything[side_of[result.adapter.id]].append(result)
    standings = []
    for name, cases in sides.items():
        own, time = everything[name], times.get(name)
        kinds = {result.adapter.kind for result in own}
        standings.append(
            Rank(
                name=name,
                adapters=sorted({result.adapter.id for result in own}),
                software=kinds == {"software"},
                partly_software=len(kinds) > 1,
                time_us=time,
                relative_time=time / fastest if time and fastest else None,
                roof_share=_mean(_mean(r.roof_share for r in case) for case in ranked.get(name, [])),
                timed=len({case[:2] for case in cases}),
                failed=len({(result.op, result.case) for result in own if result.status in FAILED}),
            )
        )
    return Ranking(
        by=by,
        cases=len({(result.op, result.case) for result in results}),
        shared_cases=len(shared),
        standings=sorted(standings, key=lambda each: (each.time_us is None, each.time_us, each.name)),
        cliffs=cliffs,
        models=models,
        adapter_names=names,
        warnings=[*unlike, *_warnings(timed, bool(shared))],
    )


def _adapters_of(results: Iterable[Result]) -> list[Adapter]:
    """One id may have several descriptions, from different releases."""
    return list({(each.adapter.id, each.adapter.build): each.adapter for each in results}.values())


def _side_names(adapters: Sequence[Adapter], by: By) -> dict[str, str]:
    """By adapter id. No side has two runtimes, or its time would depend on which runtimes its machines offer."""
    if by in ("adapter", "runtime"):
        return {each.id: each.id if by == "adapter" else each.runtime for each in adapters}
    names = driver_names(adapters) if by == "driver" else {each.id: getattr(each, by) for each in adapters}
    return {each.id: each.with_runtime(names[each.id] or each.device) for each in adapters}


def _unlike_adapters(adapters: Sequence[Adapter]) -> tuple[set[str], list[str]]:
    """The ids to leave out so that all runtimes are ranked on the same cards and drivers, and a warning."""
    setups: dict[str, set[tuple[str, ...]]] = {}
    for adapter in adapters:
        setups.setdefault(adapter.runtime, set()).add(setup_of(adapter))
    if len(setups) < 2:
        return set(), []
    if not (common := set.intersection(*setups.values())):
        return set(), ["No card and driver ran under every runtime, so this ranks cards and drivers too."]
    ids = {adapter.id for adapter in adapters if setup_of(adapter) not in common}
    return ids, [f"Left out, since not every runtime ran on its card and driver: {name}." for name in sorted(ids)]


def latest_results(runs: Iterable[Sequence[Result]]) -> list[Result]:
    """For each case and adapter, every configuration from the run that measured it last.

    A run that only checked the case, and found it right, has nothing to put in the place of a time.
    """

    def worth(group: Sequence[Result]) -> tuple[bool, datetime]:
        return any(result.median_us or result.status != "ok" for result in group), group[0].measured_at

    latest: dict[tuple[str, str, str], list[Result]] = {}
    for results in _with_builds_apart(list(runs)):
        for key, group in by_case(results).items():
            if key not in latest or worth(group) > worth(latest[key]):
                latest[key] = group
    return [result for group in latest.values() for result in group]


def _with_builds_apart(runs: Sequence[Sequence[Result]]) -> list[list[Result]]:
    """Runs that were imported from two homes on one host may have given one id to two builds."""
    first_builds: dict[str, str] = {}

    def apart(result: Result) -> Result:
        adapter = result.adapter
        if not adapter.build or first_builds.setdefault(adapter.id, adapter.build) == adapter.build:
            return result
        return result.model_copy(update={"adapter": adapter.tagged(adapter.build[:TAG_LENGTH])})

    return [list(map(apart, results)) for results in runs]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def _warnings(timed: Sequence[Result], any_shared: bool) -> list[str]:
    warnings = [] if any_shared else ["No case was timed on every side, so there is nothing to rank."]
    for field, what in (("cache", "cache modes"), ("timer", "timers")):
        if len(found := sorted({getattr(result, field) for result in timed})) > 1:
            warnings.append(f"The times mix {what} ({', '.join(found)}); the share of the roof is the fairer figure.")
    for field, what in (("case_hash", "definitions, and are not ranked"), ("source_hash", "kernel sources")):
        versions = {(result.op, result.case, getattr(result, field)) for result in timed}
        if extra := len(versions) - len({version[:2] for version in versions}):
            warnings.append(f"Up to {extra} case(s) were measured with different {what}.")
    return warnings
