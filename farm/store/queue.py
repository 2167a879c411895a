"""Jobs by their ids, so that a long queue takes little memory."""

from farm.model.job import Job
from farm.store.database import Store


def pending_job_ids(store: Store, run_id: str) -> list[tuple[int, str]]:
    """The id and the adapter of each job that has no result yet."""
    return store.query("SELECT id, adapter FROM jobs WHERE run = ? AND done = 0 ORDER BY id", [run_id])


def load_job(store: Store, job_id: int) -> Job:
    [(document,)] = store.query("SELECT document FROM jobs WHERE id = ?", [job_id])
    return Job.model_validate_json(document)
