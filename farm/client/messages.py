"""The questions that a Farm takes and the answers that it gives, which are also the HTTP API's."""

from typing import Literal

from pydantic import AwareDatetime, Field

from farm.model.base import Model
from farm.model.filters import CaseFilter
from farm.model.job import MIN_EFFECT, Submission
from farm.model.request import Request
from farm.model.result import Status
from farm.model.schedule import Finding, Sweep
from farm.verdicts.comparison import AdapterComparison, Comparison, Verdicts


class CompareQuery(Model):
    """Judges `run` against another run, or one of its adapters against another, or else its sides or baselines."""

    run: str
    base: str | None = None
    base_adapter: str | None = None
    new_adapter: str | None = None
    min_effect: float = Field(default=MIN_EFFECT, gt=0, lt=1)


class Judgement(Model):
    base: str | None
    run: str
    comparisons: list[Comparison]
    adapters: list[AdapterComparison]
    # The statuses that side B of an `ab` run has.
    b_statuses: list[Status] = []
    warnings: list[str] = []

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.comparisons, self.adapters)


class HistoryQuery(CaseFilter):
    # How many runs to look back on each card.
    last: int = Field(default=100, ge=2, le=100_000)
    # In their place, the runs of users' kernels from clean commits. `last` then counts commits.
    by_commit: bool = False


class Acceptance(CaseFilter):
    run: str
    note: str = ""


class Accepted(Model):
    run: str
    baselines: int
    warnings: list[str] = []


class Imported(Model):
    run: str
    outcome: Literal["added", "completed", "unchanged"]


class NewSchedule(Model):
    name: str
    cron: str | None = None
    timezone: str = "UTC"
    on_new_driver: bool = False
    request: Request
    # The jobs, where the request's files are on another machine. Without it, the head reads them at each firing.
    submission: Submission | None = None


ScheduleState = Literal["running", "due", "paused", "waiting"]


class ScheduleStatus(Model):
    name: str
    cron: str | None
    timezone: str
    on_new_driver: bool
    request: Request
    # Whether it runs a copy of the files that the request names, as they were when it was added.
    copied: bool = False
    state: ScheduleState
    next_at: AwareDatetime | None
    last_success_at: AwareDatetime | None
    # The latest sweep that has ended, and why it failed if it did.
    last_run: str | None
    last_error: str | None
    open_findings: int


class ScheduleDetail(ScheduleStatus):
    findings: list[Finding]
    # The latest ones, newest first.
    sweeps: list[Sweep]
