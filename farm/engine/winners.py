"""Uses what `farm tune` stored: skips tuned cases, substitutes winners and exports them."""

import json
import statistics
from collections.abc import Sequence
from typing import Any

from farm.model.adapter import Adapter
from farm.model.job import Candidate, Job
from farm.model.result import Result, Trial
from farm.store.database import Store
from farm.store.winners import find_winner, has_any_winner, tuned_adapters


def untuned_jobs(store: Store, adapter: Adapter, jobs: Sequence[Job]) -> list[Job]:
    """The `tune` jobs with no stored winner, or with a tunable's value or a budget that the stored search lacked."""

    def is_new(job: Job) -> bool:
        winner = find_winner(store, adapter.id, job)
        if winner is None or (job.search and not (winner.search and winner.search.covers(job.search))):
            return True
        return not {_choice(candidate) for candidate in job.candidates} <= set(map(_choice, winner.trials))

    return list(filter(is_new, jobs))


def with_winners(store: Store, adapter: Adapter, jobs: Sequence[Job]) -> list[Job]:
    """One job with the stored winner in place of a case's configurations. Untuned cases stay as they are."""
    chosen = {}
    for job in jobs:
        if job.parts is not None:
            job = job.model_copy(update={"parts": tuple(with_winners(store, adapter, job.parts))})
        elif winner := find_winner(store, adapter.id, job):
            candidate = job.candidates[0].model_copy(update={"variant": winner.variant, "tunables": winner.tunables})
            job = job.model_copy(update={"candidates": (candidate,)})
        elif has_any_winner(store, adapter.id, job):
            stale = f"{job.op}: a tuning winner is stale, because the operator's files have changed"
            job = job.model_copy(update={"warnings": (f"{stale}; its case runs untuned until `farm tune`",)})
        chosen[job.key] = job
    return list(chosen.values())


def stored_winners(store: Store, jobs: Sequence[Job]) -> list[list[Result]]:
    """For each job that has any, its winner on every adapter tuned so far."""
    adapters = tuned_adapters(store)
    found = [[winner for adapter in adapters if (winner := find_winner(store, adapter, job))] for job in jobs]
    return [winners for winners in found if winners]


def describe_winners(winners: Sequence[Result]) -> dict[str, Any]:
    """One case's winners as JSON data, with the best single choice for all their adapters."""
    fields = {"adapter", "variant", "tunables", "median_us", "roof_us", "cache", "timer", "kernel_hash"}
    return {
        **winners[0].model_dump(mode="json", include={"op", "case", "case_hash", "source_hash"}),
        "winners": [winner.model_dump(mode="json", include=fields) for winner in winners],
        "portable": _portable(winners),
    }


def _portable(winners: Sequence[Result]) -> dict[str, Any] | None:
    """The candidate that is right everywhere and has the lowest geometric mean of time over each adapter's best."""
    times = [{_choice(t): t.median_us for t in winner.trials if t.median_us} for winner in winners]
    slowdowns = {
        choice: statistics.geometric_mean(each[choice] / min(each.values()) for each in times)
        for choice in times[0]
        if all(choice in each for each in times)
    }
    if not slowdowns:
        return None
    best = min(slowdowns, key=slowdowns.__getitem__)
    return {**json.loads(best), "slowdown": slowdowns[best]}


def _choice(each: Candidate | Trial) -> str:
    return json.dumps({"variant": each.variant, "tunables": each.tunables}, sort_keys=True)
