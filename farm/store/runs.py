"""Runs and their jobs."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from farm.model.adapter import Adapter
from farm.model.errors import InputError, UnknownRun
from farm.model.job import Job
from farm.model.moments import moment_at
from farm.model.run import UNFINISHED, Run, State
from farm.store.claims import abandoned_runs
from farm.store.database import DamagedRow, Store

DAMAGED_TITLE = "(its record is damaged)"
_COLUMNS = ("run", "created_at", "kind", "state", "schedule", "experiment")
_NEWEST_FIRST = "ORDER BY created_at DESC, rowid DESC"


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
        # A worker may still hold a job of a deleted run, and its result must not land on a new job of that id.
        [(last,)] = store.query("SELECT max(id, coalesce((SELECT max(id) FROM jobs), 0)) FROM last_deleted_job")
        ids = itertools.count(last + 1)
        for adapter, jobs in work:
            store.query("INSERT INTO run_adapters VALUES (?, ?, ?)", [run.run, adapter.id, adapter.model_dump_json()])
            store.execute_many(
                "INSERT INTO jobs (id, run, adapter, document) VALUES (?, ?, ?, ?)",
                ((next(ids), run.run, adapter.id, job.model_dump_json()) for job in jobs),
            )


def set_state(store: Store, run_id: str, state: State) -> None:
    finished_at = None if state in UNFINISHED else datetime.now(UTC)
    with store.transaction():
        run = find_run(store, run_id).model_copy(update={"state": state, "finished_at": finished_at})
        store.query("UPDATE runs SET state = ?, document = ? WHERE run = ?", [state, run.model_dump_json(), run.run])


def find_run_id(store: Store, reference: str) -> str:
    """A reference is an id, a unique prefix of one, `latest`, or `latest~N` for the Nth run before that."""
    if latest := re.fullmatch(r"latest(?:~([0-9]{1,18}))?", reference):
        rows = store.query(f"SELECT run FROM runs {_NEWEST_FIRST} LIMIT 1 OFFSET ?", [int(latest[1] or 0)])
    else:
        rows = store.query(
            "SELECT run FROM runs WHERE run >= ?1 AND run < ?1 || char(1114111) ORDER BY run LIMIT 5", [reference]
        )
    found: list[str] = [run_id for (run_id,) in rows if reference]
    if not found:
        raise UnknownRun(f"no run matches {reference!r} in {store.path}; `farm runs` lists them")
    if len(found) > 1 and found[0] != reference:
        raise InputError(f"{reference!r} matches several runs: {', '.join(found)}")
    return found[0]


def find_run(store: Store, reference: str) -> Run:
    run_id = find_run_id(store, reference)
    for (document,) in store.query("SELECT document FROM runs WHERE run = ?", [run_id]):
        run = store.parse(Run, document, "runs", run_id)
        if run.run != run_id:
            raise store.damaged("runs", run_id, "it names another run")
        return _as_it_stands(store, run)
    raise UnknownRun(f"run {run_id} has just been deleted")


def list_runs(store: Store, limit: int | None = None) -> list[Run]:
    """Newest first."""
    return [listed_run(store, run_id) for run_id in run_ids(store)[:limit]]


def run_ids(store: Store) -> list[str]:
    """Newest first."""
    return [run_id for (run_id,) in store.query(f"SELECT run FROM runs {_NEWEST_FIRST}")]


def listed_run(store: Store, run_id: str) -> Run:
    """The run; or, if its document is damaged, what its other columns tell, under a title that says so."""
    try:
        return find_run(store, run_id)
    except DamagedRow as damage:
        damage.warn()
        [row] = store.query(f"SELECT {', '.join(_COLUMNS)} FROM runs WHERE run = ?", [run_id])
        fields = dict(zip(_COLUMNS, row, strict=True))
        fields.update(title=DAMAGED_TITLE, created_at=moment_at(fields["created_at"]))
        return _as_it_stands(store, store.parse(Run, json.dumps(fields, default=str), "runs", run_id))


def _as_it_stands(store: Store, run: Run) -> Run:
    # A process that is killed, or whose disk is full, cannot record that it has stopped.
    if run.state in UNFINISHED and run.run in abandoned_runs(store, by_head=False):
        return run.model_copy(update={"state": "incomplete"})
    return run


def run_adapters(store: Store, run_id: str) -> list[Adapter]:
    rows = store.query("SELECT document FROM run_adapters WHERE run = ? ORDER BY adapter", [run_id])
    return [store.parse(Adapter, document, "run_adapters", run_id) for (document,) in rows]


def pending_jobs(store: Store, run_id: str) -> list[StoredJob]:
    rows = store.query("SELECT id, adapter, document FROM jobs WHERE run = ? AND done = 0 ORDER BY id", [run_id])
    return [
        StoredJob(job_id, adapter, store.parse(Job, document, "jobs", run_id)) for job_id, adapter, document in rows
    ]


def pending_job_ids(store: Store, run_id: str) -> list[tuple[int, str]]:
    """The id and the adapter of each job that has no result yet."""
    return store.query("SELECT id, adapter FROM jobs WHERE run = ? AND done = 0 ORDER BY id", [run_id])


def load_jobs(store: Store, job_ids: Sequence[int]) -> list[Job]:
    rows = store.query(f"SELECT id, document, run FROM jobs WHERE id IN ({', '.join('?' * len(job_ids))})", job_ids)
    if len(rows) < len(job_ids):
        raise UnknownRun("the run has been deleted")
    jobs = {job_id: store.parse(Job, document, "jobs", run_id) for job_id, document, run_id in rows}
    return [jobs[job_id] for job_id in job_ids]


def unfinished_cases(store: Store, run_id: str) -> set[tuple[str, str, str]]:
    """The adapter, operator and name of each case that has a configuration still to run."""
    cases = set(store.query("SELECT DISTINCT adapter, op, case_name FROM jobs WHERE run = ? AND done = 0", [run_id]))
    if any(None in case for case in cases):
        raise store.damaged("jobs", run_id, "a job does not name its case")
    return cases


def job_counts(store: Store, run_id: str) -> tuple[int, int]:
    """How many of the run's jobs are done, and how many it has."""
    done, total = store.query("SELECT total(done), count(*) FROM jobs WHERE run = ?", [run_id])[0]
    return int(done), total
