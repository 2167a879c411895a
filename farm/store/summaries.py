"""Listings of runs: the ones that a filter selects, with their counts."""

from farm.model.filters import RunFilter, matches
from farm.model.run import Run
from farm.store.database import DamagedRow, Store
from farm.store.results import status_counts
from farm.store.runs import job_counts, listed_run, run_adapters, run_ids


class RunSummary(Run):
    done: int
    total: int
    statuses: dict[str, int]


def summarize_runs(store: Store, wanted: RunFilter) -> list[RunSummary]:
    """Newest first."""
    summaries: list[RunSummary] = []
    with store.snapshot() as view:
        for run_id in run_ids(view):
            if len(summaries) == wanted.limit:
                break
            run = listed_run(view, run_id)
            if wanted.wants(run) and (not wanted.adapter or _ran_on(view, run_id, wanted.adapter)):
                done, total = job_counts(view, run_id)
                summaries.append(RunSummary(**dict(run), done=done, total=total, statuses=status_counts(view, run_id)))
    return summaries


def _ran_on(store: Store, run_id: str, selectors: list[str]) -> bool:
    try:
        return any(matches(adapter, selector) for adapter in run_adapters(store, run_id) for selector in selectors)
    except DamagedRow as damage:
        damage.warn()
        return False
