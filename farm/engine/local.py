"""Runs a submission on one adapter of this machine, without Ray."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from farm.engine.assignment import assign, choose_offers, preference
from farm.model.adapter import Offer
from farm.model.job import Job
from farm.model.request import Prepared
from farm.model.result import Result, unmeasured
from farm.model.run import Run, State
from farm.store.blobs import add_blobs
from farm.store.claims import claim_run
from farm.store.database import Store
from farm.store.results import record_results
from farm.store.runs import create_run, find_run, pending_jobs, set_state
from farm.workers.card_lock import hold_card
from farm.workers.child import Worker, WorkerFailed
from farm.workers.discovery import ask_for_offers, discover


def run_locally(
    store: Store,
    prepared: Prepared,
    progress: Callable[[int, int], None] | None = None,
    save_tensors: Path | None = None,
    worker: Worker | None = None,
) -> Run:
    """Each result is committed as it arrives. A fresh `worker` that was started earlier saves its start-up time."""
    with worker or Worker() as worker:
        offer = local_offer(worker, prepared.submission.adapters)
        submission = prepared.submission.model_copy(update={"adapters": []})
        run = Run.of(submission).model_copy(update={"state": "running"})
        add_blobs(store, prepared.blobs.values())
        with store.transaction():
            create_run(store, run, assign(store, submission, [offer]))
            claim_run(store, run.run)
        state: State = "incomplete"
        try:
            jobs = pending_jobs(store, run.run)
            for done, stored in enumerate(jobs):
                if progress:
                    progress(done, len(jobs))
                record_results(store, stored.id, _measure(worker, offer, stored.job, prepared.blobs, save_tensors))
                if done + 1 < len(jobs) and find_run(store, run.run).state == "cancelled":
                    state = "cancelled"
                    break
            else:
                state = "done"
        finally:
            set_state(store, run.run, state)
    return find_run(store, run.run)


def local_offer(worker: Worker, selectors: Sequence[str]) -> Offer:
    """The best adapter that the selectors match."""
    offers = [] if selectors else ask_for_offers(worker, opengl=False)
    # The quick look leaves out OpenGL, which matters only if it may be the one way to a real card.
    may_have_card = sys.platform != "linux" or any(Path("/dev/dri").glob("renderD*"))
    if not offers or (may_have_card and all(offer.adapter.software for offer in offers)):
        worker.close()
        offers = discover()
    return min(choose_offers(offers, selectors), key=preference)


def _measure(worker: Worker, offer: Offer, job: Job, blobs: Mapping[str, bytes], save_to: Path | None) -> list[Result]:
    try:
        with hold_card(offer):
            answers = call_with_job(worker, "run", offer, job, blobs, save_tensors=str(save_to) if save_to else None)
    except WorkerFailed as failure:
        return unmeasured(job, offer.adapter, failure.status, str(failure))
    return [Result.model_validate(answer) for answer in answers]


def call_with_job(worker: Worker, name: str, offer: Offer, job: Job, blobs: Mapping[str, bytes], **more: Any) -> Any:
    return worker.call(
        name,
        job.settings.timeout_s,
        offer=offer.model_dump(mode="json"),
        job=job.model_dump(mode="json"),
        blobs={blob: blobs[blob].decode() for blob in job.blobs},
        **more,
    )
