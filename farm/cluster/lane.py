"""The thread that feeds one card its jobs, and decides what each fault costs."""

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
        tasks = [] if station.quarantine else self._queue.take(station.offer.adapter.id, station.jobs_per_call)
        try:
            if tasks:
                self._carry_out(station, tasks)
            elif station.quarantine:
                station.probe_if_due(self._stopping.is_set)
            else:
                station.rest()
        except Abandoned:
            station.discard_worker()
        except Exception as error:
            # The head's own trouble, such as a full disk: the job is not to blame and stays to be resumed.
            log.error("%s: %s", station.offer.adapter.id, error, exc_info=not isinstance(error, FarmError | OSError))
            if tasks:
                tasks[0].run.problem = str(error)
            station.discard_worker()
        return bool(tasks)

    def _carry_out(self, station: Station, tasks: Sequence[Task]) -> None:
        finished: list[list[Result]] = []
        try:
            finished = self._attempt(station, tasks)
        except CardBusy as fault:
            station.set_aside(str(fault))
        except (Died, Hung) as fault:
            station.discard_worker()
            station.failed(f"its worker is not usable: {fault}")
            self._stopping.wait(PAUSE_AFTER_FAILED_START_S)
        finally:
            self._queue.put_back(tasks[len(finished) :])
        if finished:
            self._recorder.record({task.job_id: results for task, results in zip(tasks, finished, strict=False)})
            self._queue.finish(tasks[: len(finished)])

    def _attempt(self, station: Station, tasks: Sequence[Task]) -> list[list[Result]]:
        """Results for as many of the first tasks as are settled. `Died` and `Hung` come out if none is to blame."""
        first = tasks[0]

        def abandoned() -> bool:
            return first.run.closed or self._stopping.is_set()

        jobs = [load_job(self._store, task.job_id) for task in tasks]
        worker = station.opened_worker(abandoned)
        if first.machine_losses >= MAX_MACHINE_LOSSES:
            reason = f"its machine was lost while it ran, {first.machine_losses} times"
            return [unmeasured(jobs[0], station.offer.adapter, "crashed", reason)]
        try:
            finished = worker.run(jobs, partial(load_blob, self._store), first.run.tensors, abandoned)
        except (Abandoned, Died, Hung, Malformed) as fault:
            station.discard_worker()
            # The news of a quick death can overtake the news that the job began.
            if isinstance(fault, DiedIdle) and station.last_words_of(worker, abandoned) is None:
                raise
            for task in tasks:
                task.suspect = True
            if len(tasks) > 1:
                return []
            # A dying machine looks like a dying worker, so the job is blamed only if a new worker answers there.
            first.machine_losses += 1
            if isinstance(fault, Abandoned):
                raise
            last_words = station.last_words_of(worker, abandoned)
            first.machine_losses -= 1
            return _blame(station, first, jobs[0], fault, last_words)
        station.succeeded()
        return finished


def _blame(
    station: Station, task: Task, job: Job, fault: Died | Hung | Malformed, last_words: str | None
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
    station.failed(f"{job.op} {job.case}: {reason}")
    if status == "crashed" and task.crashes < MAX_CRASHES:
        return []
    return [unmeasured(job, station.offer.adapter, status, reason)]
