"""What the front page shows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from farm.client.farm import Farm
from farm.client.messages import ScheduleStatus
from farm.model.errors import FarmError
from farm.model.filters import RunFilter
from farm.model.fleet import AdapterHealth, Progress
from farm.model.names import short_names
from farm.model.schedule import Finding
from farm.store.summaries import RunSummary

T = TypeVar("T")


class OpenFinding(Finding):
    schedule: str


@dataclass(frozen=True)
class Section(Generic[T]):
    rows: list[T] = field(default_factory=list)
    # Why it could not be read. One damaged row must not hide the rest of the page.
    error: str | None = None


@dataclass(frozen=True)
class Overview:
    queue: Section[Progress]
    findings: Section[OpenFinding]
    adapters: Section[AdapterHealth]
    schedules: Section[ScheduleStatus]
    runs: Section[RunSummary]

    @cached_property
    def adapter_names(self) -> dict[str, str]:
        offered = [health.offer.adapter for health in self.adapters.rows]
        return short_names([*(finding.adapter for finding in self.findings.rows), *offered])


def overview(farm: Farm, wanted: RunFilter) -> Overview:
    return Overview(
        queue=_section(lambda: _queue(farm)),
        findings=_section(lambda: open_findings(farm)),
        adapters=_section(lambda: sorted(farm.adapters(), key=lambda health: health.offer.adapter.id)),
        schedules=_section(farm.schedules),
        runs=_section(lambda: farm.runs(wanted)),
    )


def open_findings(farm: Farm) -> list[OpenFinding]:
    names = [status.name for status in farm.schedules() if status.open_findings]
    return [OpenFinding(**dict(each), schedule=name) for name in names for each in farm.schedule(name).findings]


def _queue(farm: Farm) -> list[Progress]:
    live = {each.run: each for state in ("queued", "running") for each in farm.runs(RunFilter(state=state))}
    return [farm.progress(each.run) for each in sorted(live.values(), key=lambda each: each.created_at)]


def _section(read: Callable[[], list[T]]) -> Section[T]:
    try:
        return Section(read())
    except FarmError as error:
        return Section(error=str(error))
