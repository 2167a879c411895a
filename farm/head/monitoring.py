"""The head's threads for schedules, the webhook and retention."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from farm.client.local import LocalFarm
from farm.head.sweeps import Sweeper
from farm.head.webhook import TIMEOUT_S, check_url, deliver_next
from farm.model.errors import FarmError, InputError
from farm.model.schedule import Schedule
from farm.store.results import thin_samples
from farm.store.schedules import list_schedules

POLL_S = 0.5
THINNING_INTERVAL_S = 6 * 3600
# A fault such as a full disk lasts a while, and would otherwise fill the log.
PAUSE_AFTER_FAULT_S = 15
MAX_KEEP_DAYS = 36500

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MonitoringOptions:
    webhook: str | None = None
    keep_samples_days: float | None = None

    def __post_init__(self) -> None:
        if self.webhook:
            check_url(self.webhook)
        if self.keep_samples_days is not None and not 0 < self.keep_samples_days <= MAX_KEEP_DAYS:
            raise InputError(f"--keep-samples-days must be above 0 and at most {MAX_KEEP_DAYS}")


class Monitoring:
    def __init__(self, farm: LocalFarm, options: MonitoringOptions) -> None:
        self._store = store = farm.store
        self._stepping: dict[str, threading.Thread] = {}
        self._sweeper = Sweeper(farm, announce=bool(options.webhook))
        self._stopping = threading.Event()
        self._threads = [self._repeat(self._step_schedules, POLL_S)]
        if url := options.webhook:
            self._threads.append(self._repeat(lambda: deliver_next(store, url, datetime.now(UTC)), POLL_S))
        if days := options.keep_samples_days:
            self._threads.append(self._repeat(partial(self._thin, days), THINNING_INTERVAL_S))

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            # Long enough for a webhook call in flight to be recorded, so that it is not made again.
            thread.join(2 * TIMEOUT_S)

    def _step_schedules(self) -> None:
        # Each has a thread, so that neither its fault nor its slow operator keeps the others from their turn.
        self._stepping = {name: thread for name, thread in self._stepping.items() if thread.is_alive()}
        for schedule in list_schedules(self._store):
            if schedule.name not in self._stepping:
                self._stepping[schedule.name] = threading.Thread(target=self._step, args=[schedule], daemon=True)
                self._stepping[schedule.name].start()

    def _step(self, schedule: Schedule) -> None:
        if not self._guarded(partial(self._sweeper.step, schedule, datetime.now(UTC))):
            self._stopping.wait(PAUSE_AFTER_FAULT_S)

    def _thin(self, days: float) -> None:
        before = datetime.now(UTC) - timedelta(days=days)
        position: int | None = 0
        while position is not None and not self._stopping.wait(0.05):
            position = thin_samples(self._store, before, position)

    def _repeat(self, task: Callable[[], None], interval_s: float) -> threading.Thread:
        def loop() -> None:
            while not self._stopping.wait(interval_s if self._guarded(task) else PAUSE_AFTER_FAULT_S):
                pass

        thread = threading.Thread(target=loop, name="monitoring", daemon=True)
        thread.start()
        return thread

    @staticmethod
    def _guarded(task: Callable[[], None]) -> bool:
        try:
            task()
        except FarmError as error:
            log.error("%s", error)
        except Exception:
            log.exception("monitoring met an unexpected fault, and will try again")
        else:
            return True
        return False
