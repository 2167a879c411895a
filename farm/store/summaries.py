"""Runs with their counts, for listings."""

from farm.model.run import Run
from farm.store.database import Store
from farm.store.results import status_counts
from farm.store.runs import job_counts, list_runs


class RunSummary(Run):
    done: int
    total: int
    statuses: dict[str, int]


def summarize_runs(store: Store, limit: int | None = None) -> list[RunSummary]:
    summaries = []
    for run in list_runs(store, limit):
        done, total = job_counts(store, run.run)
        summaries.append(RunSummary(**dict(run), done=done, total=total, statuses=status_counts(store, run.run)))
    return summaries
