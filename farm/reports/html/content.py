"""What a report shows, as JSON data."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any, get_args

from farm.model.names import short_names
from farm.model.result import Peaks, Result, Trial, headlines
from farm.store.database import Store
from farm.store.results import settled_results
from farm.store.runs import find_run
from farm.verdicts.differences import configuration
from farm.verdicts.drift import roof_drifted
from farm.verdicts.history import History, find_histories
from farm.verdicts.ranking import By, latest_results, rank
from farm.verdicts.totals import Total, totals_of

# Enough to draw a distribution, and it keeps a large farm's report small.
_MAX_SAMPLES = 200


def gather(store: Store, references: Iterable[str]) -> dict[str, Any]:
    """For each case and adapter, the latest results among these runs."""
    runs = list({run.run: run for run in (find_run(store, name) for name in references)}.values())
    results = latest_results([_own_column(r) for r in settled_results(store, run.run, samples=True)] for run in runs)
    adapters = {result.adapter.id: result.adapter for result in results}
    best = {id(result) for result in headlines(results)}
    measured = {(result.adapter.id, result.op, result.case) for result in results}
    histories = find_histories(store, lambda adapter, op, case: (adapter.id, op, case) in measured)
    return {
        "runs": [run.model_dump(mode="json") for run in runs],
        "labels": short_names(adapters.values()),
        "adapters": [adapters[name].model_dump() for name in sorted(adapters)],
        "rankings": {by: rank(results, by).model_dump() for by in get_args(By)},
        "results": [_row(result, id(result) in best) for result in results],
        "models": [_total(each) for each in totals_of(results)],
        "peaks": _peaks(results),
        "histories": [_history(history) for history in histories],
    }


def _own_column(result: Result) -> Result:
    """Each side of an `ab` run is shown as an adapter of its own."""
    if not result.side:
        return result
    adapter, side = result.adapter, f", side {result.side.upper()}"
    renamed = adapter.model_copy(update={"id": adapter.id + side, "driver": adapter.distinct_driver + side})
    return result.model_copy(update={"adapter": renamed, "side": None})


def _row(result: Result, headline: bool) -> dict[str, Any]:
    shown = {
        "op",
        "case",
        "variant",
        "status",
        "reason",
        "cache",
        "timer",
        "median_us",
        "gbps",
        "roof_us",
        "traffic_bytes",
        "flops",
        "gflops",
        "bound",
    }
    # A thinned store still has each round's median.
    samples = [time for times in result.samples.rounds for time in times] if result.samples else result.round_us
    tried: Sequence[Trial | Result] = [trial for trial in result.trials if trial.median_us] or [result]
    return {
        **result.model_dump(include=shown),
        "adapter": result.adapter.id,
        "headline": headline,
        "of_model": result.is_of_model,
        "partial": result.model.extent if result.model and not result.model.whole else None,
        "configuration": configuration(result),
        "roof_share": result.roof_share,
        "roof_drifted": roof_drifted(result),
        "samples": [round(time, 3) for time in _evenly(samples)],
        "tried": [each.model_dump(include={"variant", "tunables", "median_us"}) for each in tried],
    }


def _total(total: Total) -> dict[str, Any]:
    return {**total.model_dump(mode="json"), "adapter": total.adapter.id}


def _peaks(results: Iterable[Result]) -> dict[str, Any]:
    """For each adapter that has any, the median of each of its peaks."""
    measured: dict[str, list[Peaks]] = {}
    for result in results:
        if result.peaks:
            measured.setdefault(result.adapter.id, []).append(result.peaks)
    return {
        adapter: {
            "gbps": median(each.gbps for each in own),
            "gflops": {
                kind: median(each.gflops[kind] for each in own if kind in each.gflops) for kind in own[0].gflops
            },
        }
        for adapter, own in measured.items()
    }


def _evenly(values: Sequence[float]) -> Sequence[float]:
    return values[:: 1 + len(values) // _MAX_SAMPLES]


def _history(history: History) -> dict[str, Any]:
    return {
        "op": history.op,
        "case": history.case,
        "adapter": history.adapter.id,
        "points": [[point.measured_at.isoformat(), point.median_us] for point in history.points],
        "steps": [
            {"at": step.measured_at.isoformat(), "lines": [step.verdict, *map(str, step.differences)]}
            for step in history.steps
        ],
    }
