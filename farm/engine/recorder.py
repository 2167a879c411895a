"""Committing results from many adapters at once."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future

from farm.model.result import Result
from farm.store.database import Store
from farm.store.results import record_results

# Results by the id of their job.
Finished = Mapping[int, Sequence[Result]]


class Recorder:
    """Results that arrive while one commit is being flushed share the next, so the disk is not the limit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._arrived: list[tuple[Finished, Future[None]]] = []
        self._arriving = threading.Lock()
        self._committing = threading.Lock()

    def record(self, finished: Finished) -> None:
        """Returns once the results are on disk; raises if they are not."""
        committed: Future[None] = Future()
        with self._arriving:
            self._arrived.append((finished, committed))
        with self._committing:
            if not committed.done():
                self._commit()
        committed.result()

    def _commit(self) -> None:
        with self._arriving:
            batch, self._arrived = self._arrived, []
        try:
            with self._store.transaction():
                for finished, _ in batch:
                    for job_id, results in finished.items():
                        record_results(self._store, job_id, results)
        except Exception as error:
            for _, committed in batch:
                committed.set_exception(error)
        else:
            for _, committed in batch:
                committed.set_result(None)
