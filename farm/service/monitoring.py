"""The head's monitoring side: /metrics, and the thread that runs schedules."""

from dataclasses import dataclass
from typing import Any

from flask import Flask

from farm.store.database import Store


@dataclass(frozen=True)
class MonitoringOptions:
    webhook: str | None = None
    keep_samples_days: float | None = None


class Monitoring:
    def stop(self) -> None:
        pass


def start_monitoring(store: Store, coordinator: Any, app: Flask, options: MonitoringOptions) -> Monitoring:
    return Monitoring()
