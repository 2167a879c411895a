"""One adapter of an online machine: its worker, and whether it can be trusted with jobs."""

import logging
import time
from collections.abc import Callable
from functools import cache

from farm.engine.policy import Policy
from farm.model.adapter import Offer
from farm.model.job import Job, Settings
from farm.model.request import Request
from farm.model.result import FAILED
from farm.workers.faults import CardBusy, Died, Hung
from farm.workers.reply import Malformed
from farm.workers.worker import Link, Worker

log = logging.getLogger(__name__)

# A worker keeps every case and kernel folder that it was sent; past this it is replaced.
MAX_BLOB_BYTES = 256 << 20
QUICK_JOBS_PER_CALL = 32


class Supervisor:
    def __init__(self, offer: Offer, start_actor: Callable[[], Link], policy: Policy) -> None:
        self.offer = offer
        # Why the adapter gets no jobs, or None.
        self.quarantine: str | None = None
        self._start_actor = start_actor
        self._policy = policy
        self._worker: Worker | None = None
        self._used_at = 0.0
        self._failures = 0
        self._pause_s = self._probe_at = 0.0

    @property
    def jobs_per_call(self) -> int:
        return QUICK_JOBS_PER_CALL if self._worker and self._worker.quick else 1

    @property
    def card_wait_s(self) -> float:
        """For how long its worker has now been waiting for the card."""
        since = (worker := self._worker) and worker.waiting_since
        return time.monotonic() - since if since else 0

    def started_worker(self, abandoned: Callable[[], bool]) -> Worker:
        """A process that has answered, which also proves that its machine is still there."""
        self._used_at = time.monotonic()
        if self._worker is None:
            self._worker = Worker(self._start_actor(), self.offer.adapter, self._policy.card_wait_s)
            self._worker.ping(self._policy.start_timeout_s, abandoned)
        return self._worker

    def last_words_of(self, dead: Worker, abandoned: Callable[[], bool]) -> str | None:
        """A new worker reads them, and so proves that the machine is still there."""
        return self.started_worker(abandoned).last_words_of(dead, self._policy.start_timeout_s, abandoned)

    def opened_worker(self, abandoned: Callable[[], bool]) -> Worker:
        if self._worker and self._worker.blob_bytes > MAX_BLOB_BYTES:
            self.discard_worker()
        worker = self.started_worker(abandoned)
        if not worker.opened:
            worker.open(self._policy.start_timeout_s, abandoned)
        return worker

    def discard_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.kill()

    def rest(self) -> None:
        if time.monotonic() - self._used_at > self._policy.idle_s:
            self.discard_worker()

    def succeeded(self) -> None:
        self._used_at = time.monotonic()
        self._failures = 0

    def failed(self, reason: str) -> None:
        log.warning("%s: %s", self.offer.adapter.id, reason)
        self._failures += 1
        if self._failures >= self._policy.quarantine_after:
            self.set_aside(f"{self._failures} failures in a row, the last: {reason}")

    def set_aside(self, reason: str) -> None:
        self._quarantine(reason, self._policy.first_probe_s)

    def probe_if_due(self, abandoned: Callable[[], bool]) -> None:
        """Lift the quarantine if a new worker gets a built-in case right."""
        if time.monotonic() < self._probe_at:
            return
        self._probe_at = time.monotonic() + self._pause_s
        job, blobs = _probe()
        try:
            [[result]] = self.opened_worker(abandoned).run([job], blobs.__getitem__, None, abandoned)
            fault = result.reason if result.status in FAILED else None
        except (Died, Hung, CardBusy, Malformed) as error:
            fault = str(error)
        if fault:
            self._quarantine(f"its probe failed: {fault}", min(2 * self._pause_s, self._policy.longest_probe_s))
        else:
            log.info("%s passed its probe and is back in use", self.offer.adapter.id)
            self.succeeded()
            self.quarantine = None

    def _quarantine(self, reason: str, pause_s: float) -> None:
        log.warning("%s is quarantined for %g s: %s", self.offer.adapter.id, pause_s, reason)
        self.quarantine = reason
        self.discard_worker()
        self._pause_s = pause_s
        self._probe_at = time.monotonic() + pause_s


@cache
def _probe() -> tuple[Job, dict[str, bytes]]:
    from farm.engine.preparing import prepare

    prepared = prepare(Request(suite="conformance", settings=Settings(check_only=True)))
    return prepared.submission.jobs[0], prepared.blobs
