"""What a report shows, as JSON data. js/data.js declares the same shapes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import Any, get_args

import numpy as np

from farm.model.adapter import Adapter
from farm.model.names import short_names
from farm.model.result import SELECTION_SLACK, Peaks, Result, Trial, headlines
from farm.store.database import Store
from farm.store.results import settled_results
from farm.store.runs import find_run
from farm.verdicts.differences import configuration
from farm.verdicts.drift import roof_drifted
from farm.verdicts.history import History, find_histories
from farm.verdicts.pairing import by_case
from farm.verdicts.ranking import By, latest_results, rank
from farm.verdicts.totals import totals_of

Json = dict[str, Any]

# Enough to draw a distribution, and it keeps a large farm's report small.
_MAX_SAMPLES = 200
_COPIED = (
    *("op", "case", "variant", "status", "reason", "cache", "timer"),
    *("median_us", "selection_us", "roof_us", "roof_share", "bound", "traffic_bytes", "flops", "gbps", "gflops"),
)


def gather(store: Store, references: Iterable[str]) -> Json:
    """For each case and adapter, the latest results among these runs."""
    runs = list({run.run: run for run in (find_run(store, name) for name in references)}.values())
    stored = [settled_results(store, run.run, samples=True) for run in runs]
    results = latest_results([_own_column(result) for result in own] for own in stored)
    adapters = {result.adapter.id: result.adapter for result in results}
    labels = _labels(adapters, [result for own in stored for result in own if result.side])
    rankings = {by: rank(results, by) for by in get_args(By)}
    measured = {(result.adapter.id, result.op, result.case) for result in results}
    histories = find_histories(store, lambda adapter, op, case: (adapter.id, op, case) in measured)
    return {
        "runs": [{**run.model_dump(mode="json"), "caveats": run.caveats} for run in runs],
        "labels": labels,
        "adapters": [adapter.model_dump() for adapter in sorted(adapters.values(), key=lambda each: labels[each.id])],
        "rankings": {
            by: ranking.model_dump(exclude={"cliffs", "models", "adapter_names"}) for by, ranking in rankings.items()
        },
        "cliffs": [cliff.model_dump() for cliff in rankings["adapter"].cliffs],
        "results": list(_rows(results)),
        "headline_slack": SELECTION_SLACK**2,
        "sensitivities": [point for own in by_case(results).values() for point in _sensitivities(own)],
        "models": [{**each.model_dump(mode="json"), "adapter": each.adapter.id} for each in totals_of(results)],
        "peaks": _peaks(results),
        "details": {"samples": list(map(_samples, results)), "histories": _histories(histories, adapters)},
    }


def _own_column(result: Result) -> Result:
    """Each side of an `ab` run is shown as an adapter of its own."""
    if not result.side:
        return result
    adapter, side = result.adapter, _side_suffix(result)
    renamed = adapter.model_copy(update={"id": adapter.id + side, "driver": adapter.distinct_driver + side})
    return result.model_copy(update={"adapter": renamed, "side": None})


def _side_suffix(result: Result) -> str:
    return f", side {result.side.upper()}" if result.side else ""


def _labels(columns: Mapping[str, Adapter], with_sides: Iterable[Result]) -> dict[str, str]:
    """A side is named after its adapter."""
    origins = {name: (adapter, "") for name, adapter in columns.items()}
    for result in with_sides:
        origins[result.adapter.id + _side_suffix(result)] = result.adapter, _side_suffix(result)
    names = short_names(adapter for adapter, _ in origins.values())
    return {name: names[adapter.id] + suffix for name, (adapter, suffix) in origins.items()}


def _rows(results: Sequence[Result]) -> Iterator[Json]:
    """Fields with nothing to say are left out."""
    standing = {id(result): result for result in headlines(results)}
    speed_shares = _speed_shares(standing.values())
    for result in results:
        row = {
            **{name: getattr(result, name) for name in _COPIED},
            "adapter": result.adapter.id,
            "configuration": configuration(result),
            "warnings": "\n".join(result.warnings),
            "headline": id(result) in standing,
            "speed_share": speed_shares.get(id(result)),
            "of_model": result.is_of_model,
            "partial": _partial(result),
            "roof_drifted": roof_drifted(result),
        }
        yield {name: _rounded(value, 6) if isinstance(value, float) else value for name, value in row.items() if value}


def _partial(result: Result) -> str | None:
    return result.model.extent if result.model and not result.model.whole else None


def _speed_shares(standing: Iterable[Result]) -> dict[int, float]:
    """By `id`, each one's speed over that of the fastest adapter which did the same work, all of it."""
    times: dict[tuple[str, str, str], dict[int, float]] = defaultdict(dict)
    for result in standing:
        if result.median_us and not _partial(result):
            times[result.op, result.case, result.case_hash][id(result)] = result.median_us
    return {key: min(rivals.values()) / time for rivals in times.values() for key, time in rivals.items()}


def _sensitivities(of_case: Sequence[Result]) -> Iterator[Json]:
    """For each setting that was timed in several values: the best time with each value over the best with any."""
    best: dict[str, dict[str, float]] = defaultdict(dict)
    for result in of_case:
        tried: Sequence[Trial | Result] = [trial for trial in result.trials if trial.median_us] or [result]
        for each in tried:
            if time := each.median_us:
                for setting, value in {**each.tunables, "variant": each.variant}.items():
                    best[setting][str(value)] = min(time, best[setting].get(str(value), time))
    subject = {"op": of_case[0].op, "case": of_case[0].case, "adapter": of_case[0].adapter.id}
    for setting, times in best.items():
        if len(times) > 1:
            for value, time in times.items():
                yield {**subject, "setting": setting, "value": value, "cost": _rounded(time / min(times.values()), 4)}


def _peaks(results: Iterable[Result]) -> Json:
    """For each adapter that has any, the median of each of its peaks."""
    measured: dict[str, list[Peaks]] = defaultdict(list)
    for result in results:
        if result.peaks:
            measured[result.adapter.id].append(result.peaks)
    return {
        adapter: {
            "gbps": median(each.gbps for each in own),
            "gflops": {
                kind: median(each.gflops[kind] for each in own if kind in each.gflops)
                for kind in sorted({kind for each in own for kind in each.gflops})
            },
        }
        for adapter, own in measured.items()
    }


def _samples(result: Result) -> list[float]:
    # A thinned store still has each round's median.
    times = [time for own in result.samples.rounds for time in own] if result.samples else result.round_us
    if not times:
        return []
    # Four significant digits at least.
    decimals = 3 - math.floor(math.log10(min(times)))
    return list(np.round(times[:: 1 + len(times) // _MAX_SAMPLES], decimals).tolist())


def _histories(histories: Sequence[History], adapters: Mapping[str, Adapter]) -> list[Json]:
    """A history may have run on into a newer driver than the report's, and is then listed under the report's."""
    heirs = {adapter.lineage: name for name, adapter in adapters.items()}
    return [
        {
            "op": history.op,
            "case": history.case,
            "adapter": history.adapter.id if history.adapter.id in adapters else heirs[history.adapter.lineage],
            "points": [
                [round(point.measured_at.timestamp(), 3), point.median_us and _rounded(point.median_us, 4)]
                for point in history.points
            ],
            "steps": [
                {"at": round(step.measured_at.timestamp(), 3), "lines": [step.verdict, *map(str, step.differences)]}
                for step in history.steps
            ],
        }
        for history in histories
    ]


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
