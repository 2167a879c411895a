"""The jobs that are waiting, and whose turn it is."""

import itertools
import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(slots=True)
class Task:
    """A stored job, with the faults that it has met since its run was taken up."""

    job_id: int
    adapter: str
    run: "ActiveRun"
    # It was in a call that failed. From then on it goes alone, so that a fault has one job to blame.
    suspect: bool = False
    crashes: int = 0
    machine_losses: int = 0


class ActiveRun:
    def __init__(self, run_id: str, pending: Iterable[tuple[int, str]], tensors: Path | None) -> None:
        self.id = run_id
        self.tensors = tensors
        self.waiting: defaultdict[str, deque[Task]] = defaultdict(deque)
        for job_id, adapter in pending:
            self.waiting[adapter].append(Task(job_id, adapter, self))
        # By adapter: the jobs without a result, when it last served this run, and since when it has been unusable.
        self.left = Counter({adapter: len(tasks) for adapter, tasks in self.waiting.items()})
        self.last_turn: dict[str, int] = {}
        self._blocked_since: dict[str, float] = {}
        # Why its results cannot be kept, as when the disk is full.
        self.problem: str | None = None
        self.closed = threading.Event()

    @property
    def owing(self) -> list[str]:
        """The adapters that have jobs left."""
        return [adapter for adapter, count in self.left.items() if count]

    def mark_blocked(self, adapters: Iterable[str]) -> None:
        """These, and no others, cannot take a job now."""
        self._blocked_since = {adapter: self._blocked_since.get(adapter, time.monotonic()) for adapter in adapters}

    def blocked_for(self, adapter: str) -> float:
        """Seconds; negative for an adapter that is not blocked."""
        return time.monotonic() - self._blocked_since.get(adapter, math.inf)


class JobQueue:
    """On each adapter the runs take turns, a job each, so a short run never waits for the end of a long one."""

    def __init__(self, on_finished: Callable[[], None]) -> None:
        """`on_finished` is called when an adapter has done all of its jobs for a run."""
        self._on_finished = on_finished
        self.version = 0
        self._changed = threading.Condition()
        self._runs: dict[str, ActiveRun] = {}
        self._turns = itertools.count(1)

    def add(self, run: ActiveRun) -> None:
        with self._changed:
            self._runs[run.id] = run
            self.wake()

    def remove(self, run_id: str) -> None:
        with self._changed:
            if run := self._runs.pop(run_id, None):
                run.closed.set()
                run.waiting.clear()

    def get(self, run_id: str) -> ActiveRun | None:
        return self._runs.get(run_id)

    def runs(self) -> list[ActiveRun]:
        with self._changed:
            return list(self._runs.values())

    def take(self, adapter: str, limit: int) -> list[Task]:
        """The next jobs of the run whose turn it is."""
        with self._changed:
            ready = [run for run in self._runs.values() if run.waiting.get(adapter) and not run.problem]
            if not ready:
                return []
            run = min(ready, key=lambda run: run.last_turn.get(adapter, 0))
            run.last_turn[adapter] = next(self._turns)
            waiting = run.waiting[adapter]
            tasks = [waiting.popleft()]
            while len(tasks) < limit and waiting and not (run.tensors or tasks[0].suspect or waiting[0].suspect):
                tasks.append(waiting.popleft())
            return tasks

    def put_back(self, tasks: Sequence[Task]) -> None:
        """Suspects go to the end, so that a job which keeps failing does not hold up the rest."""
        with self._changed:
            for task in reversed(tasks):
                waiting = task.run.waiting[task.adapter]
                waiting.insert(len(waiting) if task.suspect else 0, task)

    def finish(self, tasks: Iterable[Task]) -> None:
        with self._changed:
            for task in tasks:
                task.run.left[task.adapter] -= 1
                if not task.run.left[task.adapter]:
                    self._on_finished()

    def wake(self) -> None:
        with self._changed:
            self.version += 1
            self._changed.notify_all()

    def wait(self, version: int, timeout_s: float) -> None:
        """Sleep until a run is added or `wake` is called, unless that has happened since this version."""
        with self._changed:
            self._changed.wait_for(lambda: self.version != version, timeout_s)
