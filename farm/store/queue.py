"""Jobs by their ids, so that a long queue takes little memory."""

from farm.model.errors import UnknownRun
from farm.model.job import Job
from farm.store.database import Store


def pending_job_ids(store: Store, run_id: str) -> list[tuple[int, str]]:
    """The id and the adapter of each job that has no result yet."""
    return store.query("SELECT id, adapter FROM jobs WHERE run = ? AND done = 0 ORDER BY id", [run_id])


def load_job(store: Store, job_id: int) -> Job:
    for document, run_id in store.query("SELECT document, run FROM jobs WHERE id = ?", [job_id]):
        return store.parse(Job, document, "jobs", run_id)
    raise UnknownRun(f"the run of job {job_id} has been deleted")
