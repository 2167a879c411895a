"""What can be learnt about a run, and done to it, through the store alone."""

from farm.model.errors import InputError
from farm.model.fleet import Progress
from farm.model.job import Submission
from farm.model.run import Run
from farm.store.blobs import missing_blobs
from farm.store.database import Store
from farm.store.runs import find_run, job_counts, set_state


def require_blobs(store: Store, submission: Submission) -> None:
    if missing := missing_blobs(store, {name for job in submission.jobs for name in job.blobs}):
        raise InputError(f"the submission needs blobs that were not uploaded: {', '.join(missing[:5])}")


def stored_progress(store: Store, reference: str) -> Progress:
    run = find_run(store, reference)
    done, total = job_counts(store, run.run)
    return Progress(run=run, done=done, total=total)


def cancel_stored(store: Store, reference: str) -> Run:
    """The coordinator that works on the run sees this within a moment. A finished run stays as it is."""
    with store.transaction():
        run = find_run(store, reference)
        if run.state != "done":
            set_state(store, run.run, "cancelled")
        return find_run(store, run.run)
