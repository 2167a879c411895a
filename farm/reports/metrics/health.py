"""The metrics of the farm itself: adapters, queue, schedules and the webhook."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import get_args

from prometheus_client.core import CounterMetricFamily, Metric

from farm.model.adapter import Adapter
from farm.model.fleet import AdapterHealth
from farm.model.result import Status
from farm.reports.metrics.families import Labels, adapter_labels, gauge
from farm.store.announcements import announcement_counts
from farm.store.database import Store
from farm.store.findings import open_findings
from farm.store.readings import MeasuredAdapter, job_totals, queue_size
from farm.store.schedules import last_sweep, list_schedules, sweep_counts


def adapter_metrics(
    measured: Sequence[MeasuredAdapter], fleet: Sequence[AdapterHealth], replaced: set[str]
) -> Iterator[Metric]:
    known = [*(each.adapter for each in measured), *(health.offer.adapter for health in fleet)]
    yield gauge(
        "farm_adapter_up",
        "1 if the adapter's machine is connected to the head. Absent for an unusable adapter, and for a guest.",
        _by_adapter(
            (health.offer.adapter, health.state != "offline")
            for health in fleet
            if not (health.offer.unusable or health.offer.adapter.guest)
        ),
    )
    yield gauge(
        "farm_adapter_unusable",
        "1 if no device can be opened on the adapter. Absent otherwise.",
        _by_adapter((health.offer.adapter, 1) for health in fleet if health.offer.unusable),
    )
    yield gauge(
        "farm_adapter_quarantined",
        "1 if the adapter kept failing and gets no work until a probe succeeds.",
        _by_adapter((health.offer.adapter, health.state == "quarantined") for health in fleet),
    )
    yield gauge(
        "farm_adapter_current",
        "0 if another driver has replaced this one on its card, else 1.",
        _by_adapter((each, each.id not in replaced) for each in known),
    )
    yield gauge(
        "farm_adapter_first_measured_timestamp_seconds",
        "When the card gave its first result with this driver.",
        _by_adapter((each.adapter, each.first_at) for each in measured),
    )
    current = {each.id: each.runtime for each in known if each.id not in replaced}
    yield gauge(
        "farm_runtime_adapters",
        "How many current adapters have this runtime. It names wgpu too, whose other series have no runtime label.",
        (({"runtime": runtime}, count) for runtime, count in Counter(current.values()).items()),
    )


def adapter_regressions(store: Store, replaced: set[str]) -> Metric:
    findings = [each for each in open_findings(store) if each.is_of_adapter and each.adapter.id not in replaced]
    return gauge(
        "farm_adapter_regression_ratio",
        "Time over the baselines', while a sweep holds the adapter as a whole to be slower after measuring it twice.",
        _by_adapter((each.adapter, each.ratio or 0) for each in sorted(findings, key=lambda each: each.ratio or 0)),
    )


def work_metrics(store: Store) -> Iterator[Metric]:
    runs, jobs = queue_size(store)
    yield gauge("farm_queue_runs", "Runs that are queued or running.", [({}, runs)])
    yield gauge("farm_queue_jobs", "Jobs that queued and running runs have left.", [({}, jobs)])
    finished = CounterMetricFamily("farm_jobs", "Finished jobs. Each side of an ab job counts.", labels=["status"])
    for status, count in (dict.fromkeys(get_args(Status), 0) | job_totals(store)).items():
        finished.add_metric([status], count)
    yield finished
    yield gauge(
        "farm_announcements",
        "Webhook calls that are waiting, delivered or abandoned.",
        (({"state": state}, count) for state, count in announcement_counts(store).items()),
    )


def schedule_metrics(store: Store) -> Iterator[Metric]:
    schedules = [({"schedule": each.name}, each) for each in list_schedules(store)]
    ended = [(labels, last_sweep(store, each.name, finished=True)) for labels, each in schedules]
    spans = [(labels, sweep.started_at, sweep.finished_at) for labels, sweep in ended if sweep and sweep.finished_at]
    yield gauge(
        "farm_schedule_last_success_timestamp_seconds",
        "When the schedule's latest complete sweep ended, whatever it found.",
        ((labels, _seconds(each.last_success_at)) for labels, each in schedules),
    )
    yield gauge(
        "farm_schedule_due_timestamp_seconds",
        "The earliest firing that no complete sweep has answered. Absent while paused.",
        ((labels, _seconds(each.due_at)) for labels, each in schedules),
    )
    yield gauge(
        "farm_schedule_paused", "1 if the schedule is paused.", ((labels, each.paused) for labels, each in schedules)
    )
    yield gauge(
        "farm_schedule_running",
        "1 while a sweep is in progress.",
        ((labels, last_sweep(store, each.name, finished=False) is not None) for labels, each in schedules),
    )
    yield gauge(
        "farm_schedule_last_end_timestamp_seconds",
        "When the latest sweep ended, complete or not.",
        ((labels, end.timestamp()) for labels, _, end in spans),
    )
    yield gauge(
        "farm_schedule_last_duration_seconds",
        "How long the latest sweep took.",
        ((labels, (end - start).total_seconds()) for labels, start, end in spans),
    )
    sweeps = CounterMetricFamily("farm_schedule_sweeps", "Sweeps that have ended.", labels=["schedule", "outcome"])
    for _, each in schedules:
        for outcome, count in sweep_counts(store, each.name).items():
            sweeps.add_metric([each.name, outcome], count)
    yield sweeps


def _by_adapter(values: Iterable[tuple[Adapter, float]]) -> Iterator[tuple[Labels, float]]:
    distinct = {tuple(adapter_labels(adapter).items()): value for adapter, value in values}
    return ((dict(labels), value) for labels, value in distinct.items())


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
