"""The coordinator: it owns the queue, and takes each run from submission to its end."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Self

from farm.engine.assignment import assign
from farm.engine.fleet import Fleet
from farm.engine.job_queue import ActiveRun, JobQueue
from farm.engine.lane import Lane
from farm.engine.policy import Policy
from farm.engine.recorder import Recorder
from farm.engine.stored_runs import cancel_stored, require_blobs, stored_progress
from farm.engine.supervisor import Supervisor
from farm.engine.tensors import keep_tensors, tensor_folder
from farm.model.adapter import Adapter, Offer
from farm.model.errors import FarmError, UnknownRun
from farm.model.fleet import AdapterHealth, Progress
from farm.model.job import Job, Submission
from farm.model.run import Run, State
from farm.store.claims import claim_run, runs_of_head
from farm.store.database import Store, StoreError
from farm.store.fleet import last_saved_fleet, save_fleet
from farm.store.runs import create_run, find_run, pending_job_ids, set_state
from farm.workers.card_lock import NOTED_WAIT_S
from farm.workers.worker import Link

log = logging.getLogger(__name__)

TICK_S = 0.2
SAVE_FLEET_S = 15

# Starts an actor for an adapter, given the id of its machine's Ray node.
StartActor = Callable[[str, Offer], Link]


class Coordinator:
    """Use it as a context manager. Any thread may call it.

    A `head` outlives its runs: it keeps the fleet's health in the store, and takes its runs up again on a restart.
    """

    def __init__(self, store: Store, policy: Policy, start_actor: StartActor, *, head: bool) -> None:
        self._store = store
        self._policy = policy
        self._head = head
        self._start_actor = start_actor
        self._tick_now = threading.Event()
        self._queue = JobQueue(self._tick_now.set)
        self._recorder = Recorder(store)
        self.fleet = Fleet(self._make_lane, policy.offline_after_s, last_saved_fleet(store) if head else ())
        self._lock = threading.RLock()
        self._notes: dict[str, list[str]] = {}
        # The new states of runs, until the store has taken them: on a full disk even these cannot be written.
        self._unsaved: dict[str, State] = {}
        self._saved_fleet: object = None
        self._stopping = threading.Event()
        self._ticker = threading.Thread(target=self._keep_ticking, name="coordinator", daemon=True)

    def __enter__(self) -> Self:
        for run_id in runs_of_head(self._store) if self._head else ():
            try:
                self.resume(run_id)
            except FarmError as error:
                log.error("run %s cannot carry on: %s", run_id, error)
        self._ticker.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._tick_now.set()
        self._ticker.join()
        self.fleet.stop()
        for run in self._queue.runs():
            self._end(run.id, "queued" if self._head else "incomplete")
        self._save_states()

    def offers(self) -> list[Offer]:
        return [health.offer for health in self.fleet.health() if health.state != "offline"]

    def submit(self, submission: Submission) -> Run:
        require_blobs(self._store, submission)
        work = self._assign(submission)
        run = Run.of(submission)
        with self._lock:
            if submission.save_tensors:
                keep_tensors(self._store, run.run)
            with self._store.transaction():
                create_run(self._store, run, work)
                claim_run(self._store, run.run, by_head=self._head)
            self._take_up(run.run)
        return run

    def resume(self, reference: str, *, save_tensors: bool = False) -> Run:
        """Queue exactly the jobs that have no result."""
        with self._lock:
            run = find_run(self._store, reference)
            if run.state == "done" or (run.state != "cancelled" and self._queue.get(run.run)):
                return run
            if save_tensors:
                keep_tensors(self._store, run.run)
            with self._store.transaction():
                claim_run(self._store, run.run, by_head=self._head)
                set_state(self._store, run.run, "queued")
            self._take_up(run.run)
            return find_run(self._store, run.run)

    def cancel(self, reference: str) -> Run:
        with self._lock:
            run = cancel_stored(self._store, reference)
            self._drop(run.run)
            return run

    def progress(self, reference: str, wait_s: float = 0) -> Progress:
        if wait_s and (active := self._queue.get(find_run(self._store, reference).run)):
            active.closed.wait(wait_s)
        with self._lock:
            progress = stored_progress(self._store, reference)
            run = progress.run
            run = run.model_copy(update={"state": self._unsaved.get(run.run, run.state)})
            return progress.model_copy(update={"run": run, "notes": self._notes.get(run.run, [])})

    def _assign(self, submission: Submission) -> list[tuple[Adapter, list[Job]]]:
        try:
            return assign(self._store, submission, self.offers())
        except FarmError as error:
            away = sorted({health.offer.adapter.host for health in self.fleet.health() if health.state == "offline"})
            if not away:
                raise
            raise type(error)(f"{error} (offline: {', '.join(away)})") from None

    def _make_lane(self, node: str, offers: list[Offer]) -> Lane:
        supervisors = [Supervisor(each, partial(self._start_actor, node, each), self._policy) for each in offers]
        return Lane(supervisors, self._queue, self._store, self._recorder)

    def _take_up(self, run_id: str) -> None:
        self._drop(run_id)
        folder = tensor_folder(self._store, run_id)
        pending = pending_job_ids(self._store, run_id)
        self._queue.add(ActiveRun(run_id, pending, folder if folder.is_dir() else None))
        log.info("run %s is queued with %d jobs to do", run_id, len(pending))

    def _drop(self, run_id: str) -> None:
        self._queue.remove(run_id)
        self._notes.pop(run_id, None)
        self._unsaved.pop(run_id, None)

    def _end(self, run_id: str, state: State, notes: list[str] | None = None) -> None:
        log.info("run %s is %s%s", run_id, state, "".join(f"; {note}" for note in notes or ()))
        self._drop(run_id)
        self._unsaved[run_id] = state
        if notes:
            self._notes[run_id] = notes

    def _keep_ticking(self) -> None:
        last_error = None
        while not self._stopping.is_set():
            self._tick_now.wait(TICK_S)
            self._tick_now.clear()
            try:
                self._tick()
                last_error = None
            except Exception as error:
                if str(error) != last_error:
                    log.error("%s", error, exc_info=not isinstance(error, StoreError))
                last_error = str(error)

    def _tick(self) -> None:
        self.fleet.drop_silent_machines()
        fleet = {health.offer.adapter.id: health for health in self.fleet.health()}
        held_up = {name for name, wait_s in self.fleet.card_waits().items() if wait_s > NOTED_WAIT_S}
        with self._lock:
            for run in self._queue.runs():
                self._review(run, fleet, held_up)
            self._save_states()
        if self._head:
            self._save_fleet(fleet)

    def _save_fleet(self, fleet: dict[str, AdapterHealth]) -> None:
        """On each change, and every so often to show that the head is alive."""
        states = {name: (health.offer, health.state, health.reason) for name, health in fleet.items()}
        current = (states, time.monotonic() // SAVE_FLEET_S)
        if current != self._saved_fleet:
            save_fleet(self._store, fleet.values())
            self._saved_fleet = current

    def _review(self, run: ActiveRun, fleet: dict[str, AdapterHealth], held_up: set[str]) -> None:
        try:
            state = find_run(self._store, run.id).state
        except UnknownRun:
            # It was cancelled and deleted since the last look.
            state = "cancelled"
        owing, wait_s = run.owing, self._policy.wait_s
        blocked = _blocked(owing, fleet)
        run.mark_blocked(blocked)
        if state == "cancelled":
            self._drop(run.id)
        elif not owing:
            self._end(run.id, "done")
        elif run.problem:
            self._end(run.id, "incomplete", [run.problem])
        elif self.fleet.settled() and all(run.blocked_for(name) > wait_s for name in owing):
            self._end(run.id, "incomplete", [f"gave up after {wait_s:g} s: {why}" for why in blocked.values()])
        else:
            busy = [name for name in owing if name in held_up]
            self._notes[run.id] = [
                *(f"waiting up to {wait_s:g} s: {why}" for why in blocked.values()),
                *(f"waiting for the card of {name}, which another process is using" for name in busy),
            ]
            if state == "queued" and run.last_turn:
                self._unsaved[run.id] = "running"

    def _save_states(self) -> None:
        with self._lock, contextlib.suppress(StoreError):
            for run_id, state in list(self._unsaved.items()):
                with contextlib.suppress(UnknownRun), self._store.transaction():
                    # Another process may have cancelled or deleted it meanwhile.
                    if find_run(self._store, run_id).state != "cancelled":
                        set_state(self._store, run_id, state)
                del self._unsaved[run_id]


def _blocked(owing: list[str], fleet: dict[str, AdapterHealth]) -> dict[str, str]:
    """Why, for each adapter that owes a run a job and cannot do it now."""
    reasons = {}
    for name in owing:
        health = fleet.get(name)
        if health is None:
            reasons[name] = f"{name} is offered by no machine"
        elif health.state != "up":
            reasons[name] = f"{name} is {health.state} ({health.reason})"
    return reasons
