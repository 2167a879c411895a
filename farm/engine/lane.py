"""The thread that feeds one card its jobs, and decides what each fault costs."""

import logging
import threading
from collections.abc import Sequence
from functools import partial

from farm.engine.job_queue import JobQueue, Task
from farm.engine.recorder import Recorder
from farm.engine.supervisor import Supervisor
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.model.result import Result, Status, unmeasured
from farm.store.blobs import load_blob
from farm.store.database import Store
from farm.store.runs import load_jobs
from farm.workers.faults import Abandoned, CardBusy, Died, DiedIdle, Hung
from farm.workers.reply import Malformed
from farm.workers.worker import POLL_S

log = logging.getLogger(__name__)

MAX_CRASHES = 2
# A job can take its whole machine down. Without a limit it would do so again after every reboot.
MAX_MACHINE_LOSSES = 3
PAUSE_AFTER_FAILED_START_S = 1


class Lane(threading.Thread):
    def __init__(self, supervisors: Sequence[Supervisor], queue: JobQueue, store: Store, recorder: Recorder) -> None:
        super().__init__(name=f"card {supervisors[0].offer.adapter.card}", daemon=True)
        self.supervisors = supervisors
        self._queue = queue
        self._store = store
        self._recorder = recorder
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self._queue.wake()

    def run(self) -> None:
        while not self._stopping.is_set():
            version = self._queue.version
            worked = [self._take_turn(supervisor) for supervisor in self.supervisors]
            if not any(worked):
                self._queue.wait(version, POLL_S)
        for supervisor in self.supervisors:
            supervisor.discard_worker()

    def _take_turn(self, supervisor: Supervisor) -> bool:
        if self._stopping.is_set():
            return False
        tasks = [] if supervisor.quarantine else self._queue.take(supervisor.offer.adapter.id, supervisor.jobs_per_call)
        try:
            if tasks:
                self._carry_out(supervisor, tasks)
            elif supervisor.quarantine:
                supervisor.probe_if_due(self._stopping.is_set)
            else:
                supervisor.rest()
        except Abandoned:
            supervisor.discard_worker()
        except Exception as error:
            # The coordinator's own trouble, such as a full disk: the job is not to blame and stays to be resumed.
            log.error("%s: %s", supervisor.offer.adapter.id, error, exc_info=not isinstance(error, FarmError | OSError))
            if tasks:
                tasks[0].run.problem = str(error)
            supervisor.discard_worker()
        return bool(tasks)

    def _carry_out(self, supervisor: Supervisor, tasks: Sequence[Task]) -> None:
        finished: list[list[Result]] = []
        try:
            finished = self._attempt(supervisor, tasks)
        except CardBusy as fault:
            supervisor.set_aside(str(fault))
        except (Died, Hung) as fault:
            supervisor.discard_worker()
            supervisor.failed(f"its worker is not usable: {fault}")
            self._stopping.wait(PAUSE_AFTER_FAILED_START_S)
        finally:
            self._queue.put_back(tasks[len(finished) :])
        if finished:
            self._recorder.record({task.job_id: results for task, results in zip(tasks, finished, strict=False)})
            self._queue.finish(tasks[: len(finished)])

    def _attempt(self, supervisor: Supervisor, tasks: Sequence[Task]) -> list[list[Result]]:
        """Results for as many of the first tasks as are settled. `Died` and `Hung` come out if none is to blame."""
        first = tasks[0]

        def abandoned() -> bool:
            return first.run.closed.is_set() or self._stopping.is_set()

        jobs = load_jobs(self._store, [task.job_id for task in tasks])
        worker = supervisor.opened_worker(abandoned)
        if first.machine_losses >= MAX_MACHINE_LOSSES:
            reason = f"its machine was lost while it ran, {first.machine_losses} times"
            return [unmeasured(jobs[0], supervisor.offer.adapter, "crashed", reason)]
        try:
            finished = worker.run(jobs, partial(load_blob, self._store), first.run.tensors, abandoned)
        except (Abandoned, Died, Hung, Malformed) as fault:
            supervisor.discard_worker()
            # The news of a quick death can overtake the news that the job began.
            if isinstance(fault, DiedIdle) and supervisor.last_words_of(worker, abandoned) is None:
                raise
            for task in tasks:
                task.suspect = True
            if len(tasks) > 1:
                return []
            # A dying machine looks like a dying worker, so the job is blamed only if a new worker answers there.
            first.machine_losses += 1
            if isinstance(fault, Abandoned):
                raise
            last_words = supervisor.last_words_of(worker, abandoned)
            first.machine_losses -= 1
            return _blame(supervisor, first, jobs[0], fault, last_words)
        supervisor.succeeded()
        return finished


def _blame(
    supervisor: Supervisor, task: Task, job: Job, fault: Died | Hung | Malformed, last_words: str | None
) -> list[list[Result]]:
    status: Status
    if isinstance(fault, Hung):
        status, reason = "timeout", f"killed at its deadline: {fault}"
    elif isinstance(fault, Malformed):
        status, reason = "error", f"the worker's result was rejected as malformed: {fault}"
    else:
        task.crashes += 1
        status, reason = "crashed", f"the worker failed, on attempt {task.crashes} of {MAX_CRASHES}: {fault}"
        reason += f": {last_words}" if last_words else ""
    supervisor.failed(f"{job.op} {job.case}: {reason}")
    if status == "crashed" and task.crashes < MAX_CRASHES:
        return []
    return [unmeasured(job, supervisor.offer.adapter, status, reason)]
