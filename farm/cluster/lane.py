"""The thread that feeds one card a job at a time, and decides what each fault costs."""

import logging
import threading
from collections.abc import Sequence
from functools import partial

from farm.cluster.job_queue import JobQueue, Task
from farm.cluster.recorder import Recorder
from farm.cluster.reply import Malformed
from farm.cluster.station import Station
from farm.cluster.worker import POLL_S, Abandoned, CardBusy, Died, DiedIdle, Hung
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.model.result import Result, Status, unmeasured
from farm.store.blobs import load_blob
from farm.store.database import Store
from farm.store.queue import load_job

log = logging.getLogger(__name__)

MAX_CRASHES = 2
# A job can take its whole machine down. Without a limit it would do so again after every reboot.
MAX_MACHINE_LOSSES = 3
PAUSE_AFTER_FAILED_START_S = 1


class Lane(threading.Thread):
    def __init__(self, stations: Sequence[Station], queue: JobQueue, store: Store, recorder: Recorder) -> None:
        super().__init__(name=f"card {stations[0].offer.adapter.card}", daemon=True)
        self.stations = stations
        self._queue = queue
        self._store = store
        self._recorder = recorder
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            worked = [self._take_turn(station) for station in self.stations]
            if not any(worked):
                self._queue.wait(POLL_S)
        for station in self.stations:
            station.discard_worker()

    def _take_turn(self, station: Station) -> bool:
        if self._stopping.is_set():
            return False
        task = None if station.quarantine else self._queue.take(station.offer.adapter.id)
        try:
            if task:
                self._carry_out(station, task)
            elif station.quarantine:
                station.probe_if_due(self._stopping.is_set)
            else:
                station.rest()
        except Abandoned:
            station.discard_worker()
        except Exception as error:
            # The head's own trouble, such as a full disk: the job is not to blame and stays to be resumed.
            log.error("%s: %s", station.offer.adapter.id, error, exc_info=not isinstance(error, FarmError | OSError))
            if task:
                task.run.problem = str(error)
            station.discard_worker()
        return task is not None

    def _carry_out(self, station: Station, task: Task) -> None:
        job = load_job(self._store, task.job_id)
        results = None
        try:
            results = self._attempt(station, task, job)
        except CardBusy as fault:
            station.set_aside(str(fault))
        except (Died, Hung) as fault:
            station.discard_worker()
            station.failed(f"its worker is not usable: {fault}")
            self._stopping.wait(PAUSE_AFTER_FAILED_START_S)
        finally:
            if results is None:
                self._queue.put_back(task)
        if results:
            self._recorder.record(task.job_id, results)
            self._queue.finish(task)

    def _attempt(self, station: Station, task: Task, job: Job) -> list[Result] | None:
        """The results to store, or None to try again. `Died` and `Hung` come out if the job is not to blame."""

        def abandoned() -> bool:
            return task.run.closed or self._stopping.is_set()

        worker = station.opened_worker(abandoned)
        if task.machine_losses >= MAX_MACHINE_LOSSES:
            reason = f"its machine was lost while it ran, {task.machine_losses} times"
            return unmeasured(job, station.offer.adapter, "crashed", reason)
        try:
            reply = worker.run(job, partial(load_blob, self._store), task.run.tensors, abandoned)
        except Abandoned:
            # If it was the run that stopped instead, this task is never taken again.
            task.machine_losses += 1
            raise
        except DiedIdle:
            raise
        except (Died, Hung, Malformed) as fault:
            station.discard_worker()
            # A dying machine looks like a dying worker, so the job is blamed only if a new worker answers there.
            task.machine_losses += 1
            station.started_worker(abandoned)
            task.machine_losses -= 1
            return _blame(station, task, job, fault)
        station.succeeded()
        return reply.results


def _blame(station: Station, task: Task, job: Job, fault: Died | Hung | Malformed) -> list[Result] | None:
    status: Status
    if isinstance(fault, Hung):
        status, reason = "timeout", f"killed at its deadline: {fault}"
    elif isinstance(fault, Malformed):
        status, reason = "error", f"the worker's result was rejected as malformed: {fault}"
    else:
        task.crashes += 1
        status, reason = "crashed", f"the worker failed, on attempt {task.crashes} of {MAX_CRASHES}: {fault}"
    station.failed(f"{job.op} {job.case}: {reason}")
    if status == "crashed" and task.crashes < MAX_CRASHES:
        return None
    return unmeasured(job, station.offer.adapter, status, reason)
