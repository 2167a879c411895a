"""Runs and their jobs."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from farm.model.adapter import Adapter
from farm.model.errors import InputError, UnknownRun
from farm.model.job import Job
from farm.model.run import Run, State
from farm.store.database import Store


class StoredJob(NamedTuple):
    id: int
    adapter: str
    job: Job


def create_run(store: Store, run: Run, work: Iterable[tuple[Adapter, Sequence[Job]]]) -> None:
    """Store a run with every job that each adapter owes it."""
    with store.transaction():
        store.query(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                run.run,
                run.created_at.timestamp(),
                run.kind,
                run.state,
                run.schedule,
                run.experiment,
                run.model_dump_json(),
            ],
        )
        for adapter, jobs in work:
            store.query("INSERT INTO run_adapters VALUES (?, ?, ?)", [run.run, adapter.id, adapter.model_dump_json()])
            store.execute_many(
                "INSERT INTO jobs (run, adapter, document) VALUES (?, ?, ?)",
                ((run.run, adapter.id, job.model_dump_json()) for job in jobs),
            )


def set_state(store: Store, run_id: str, state: State) -> None:
    finished_at = None if state in ("queued", "running") else datetime.now(UTC)
    with store.transaction():
        run = find_run(store, run_id).model_copy(update={"state": state, "finished_at": finished_at})
        store.query("UPDATE runs SET state = ?, document = ? WHERE run = ?", [state, run.model_dump_json(), run.run])


def find_run(store: Store, reference: str) -> Run:
    """The run with this id or unique prefix, or the `latest` one."""
    if reference == "latest":
        found = list_runs(store, limit=1)
    else:
        rows = store.query(
            "SELECT document FROM runs WHERE run >= ?1 AND run < ?1 || char(1114111) ORDER BY run LIMIT 5", [reference]
        )
        found = [Run.model_validate_json(document) for (document,) in rows] if reference else []
    if not found:
        raise UnknownRun(f"no run matches {reference!r} in {store.path}; `farm runs` lists them")
    if len(found) > 1 and found[0].run != reference:
        raise InputError(f"{reference!r} matches several runs: {', '.join(run.run for run in found)}")
    return found[0]


def list_runs(store: Store, limit: int | None = None) -> list[Run]:
    """Newest first."""
    rows = store.query("SELECT document FROM runs ORDER BY created_at DESC LIMIT ?", [-1 if limit is None else limit])
    return [Run.model_validate_json(document) for (document,) in rows]


def run_adapters(store: Store, run_id: str) -> list[Adapter]:
    rows = store.query("SELECT document FROM run_adapters WHERE run = ? ORDER BY adapter", [run_id])
    return [Adapter.model_validate_json(document) for (document,) in rows]


def pending_jobs(store: Store, run_id: str) -> list[StoredJob]:
    rows = store.query("SELECT id, adapter, document FROM jobs WHERE run = ? AND done = 0 ORDER BY id", [run_id])
    return [StoredJob(job_id, adapter, Job.model_validate_json(document)) for job_id, adapter, document in rows]


def unfinished_cases(store: Store, run_id: str) -> set[tuple[str, str, str]]:
    """The adapter, operator and name of each case that has a configuration still to run."""
    case = "adapter, json_extract(document, '$.op'), json_extract(document, '$.case')"
    return set(store.query(f"SELECT DISTINCT {case} FROM jobs WHERE run = ? AND done = 0", [run_id]))


def job_counts(store: Store, run_id: str) -> tuple[int, int]:
    """How many of the run's jobs are done, and how many it has."""
    done, total = store.query("SELECT total(done), count(*) FROM jobs WHERE run = ?", [run_id])[0]
    return int(done), total
