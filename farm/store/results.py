"""Results and their raw samples."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import ValidationError

from farm.model.parsing import first_problem
from farm.model.result import FAILED, Result, Samples, contest_us, standing
from farm.store.database import Store
from farm.store.runs import unfinished_cases

# Small enough that a batch never keeps the coordinator from storing results for long.
THINNING_BATCH = 2000


def record_results(store: Store, job_id: int, results: Sequence[Result]) -> bool:
    """Store a job's results and mark it done. False, with nothing stored, if it was done already."""
    with store.transaction():
        claimed = store.query("UPDATE jobs SET done = 1 WHERE id = ? AND done = 0 RETURNING run", [job_id])
        if not claimed:
            return False
        for result in results:
            _insert(store, claimed[0][0], job_id, result)
    return True


def load_results(store: Store, run_id: str, *, samples: bool = False) -> list[Result]:
    """A run's results, in the order of its jobs."""
    rows = store.query(
        "SELECT results.document, samples.document FROM results"
        " LEFT JOIN samples ON ? AND samples.result = results.id WHERE run = ? ORDER BY job, id",
        [samples, run_id],
    )
    return [
        _with_samples(store, run_id, store.parse(Result, document, "results", run_id), raw) for document, raw in rows
    ]


def _with_samples(store: Store, run_id: str, result: Result, document: str | None) -> Result:
    if document is None:
        return result
    try:
        return Result.model_validate({**vars(result), "samples": Samples.model_validate_json(document)})
    except ValidationError as error:
        raise store.damaged("samples", run_id, first_problem(error)) from error


def settled_results(store: Store, run_id: str, *, samples: bool = False) -> list[Result]:
    """The results that may be judged. Of a half-run case only failures count: its best time may be still to come."""
    unfinished = unfinished_cases(store, run_id)
    return [
        result
        for result in load_results(store, run_id, samples=samples)
        if result.status in FAILED or (result.adapter.id, result.op, result.case) not in unfinished
    ]


def status_counts(store: Store, run_id: str) -> dict[str, int]:
    return dict(store.query("SELECT status, count(*) FROM results WHERE run = ? GROUP BY status", [run_id]))


def thin_samples(store: Store, before: datetime, after_result: int = 0) -> int | None:
    """Drop old raw samples from the next batch of results, and return where to go on from; None after the last.

    Baselines, present and past, and each case's latest result keep their samples.
    """
    [(last,)] = store.query(
        "SELECT max(result) FROM (SELECT result FROM samples WHERE result > ? ORDER BY result LIMIT ?)",
        [after_result, THINNING_BATCH],
    )
    if last is None:
        return None
    store.query(
        "DELETE FROM samples WHERE result > ? AND result <= ?"
        " AND (SELECT measured_at FROM results WHERE id = samples.result) < ?"
        " AND result NOT IN (SELECT result FROM baselines UNION ALL SELECT result FROM case_latest)",
        [after_result, last, before.timestamp()],
    )
    return int(last)


def _insert(store: Store, run_id: str, job_id: int, result: Result) -> None:
    row = {
        "run": run_id,
        "job": job_id,
        "adapter": result.adapter.id,
        "card": result.adapter.card,
        "op": result.op,
        "case_name": result.case,
        "status": result.status,
        "standing": standing(result.status, result.median_us is not None),
        "median_us": result.median_us,
        "selection_us": contest_us(result),
        "measured_at": result.measured_at.timestamp(),
        "document": result.model_dump_json(exclude={"samples"}),
    }
    sql = f"INSERT INTO results ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING id"
    [(result_id,)] = store.query(sql, list(row.values()))
    if result.samples:
        store.query("INSERT INTO samples VALUES (?, ?)", [result_id, result.samples.model_dump_json()])
