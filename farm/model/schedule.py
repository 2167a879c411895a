"""Schedules, the sweeps they start, and what those find."""

import math
from collections.abc import Iterable
from typing import Literal

from pydantic import AwareDatetime, Field

from farm.model.adapter import Adapter
from farm.model.base import Hash, Model
from farm.model.job import Submission
from farm.model.request import Request

Reason = Literal["cron", "run-now", "new driver"]
SweepState = Literal["measuring", "confirming", "succeeded", "failed"]
FindingKind = Literal["wrong", "failed", "slower"]


class Schedule(Model):
    name: str
    cron: str | None = None
    timezone: str = "UTC"
    on_new_driver: bool = False
    request: Request
    # The blob of the jobs, if the request's files were copied from another machine. Else each firing reads them.
    submission: Hash | None = None
    paused: bool = False
    run_now: bool = False
    next_at: AwareDatetime | None = None
    # The earliest firing that no successful sweep has answered. It falls behind when sweeps are missed or fail.
    due_at: AwareDatetime | None = None
    last_success_at: AwareDatetime | None = None
    # The ids of the adapters that do not count as having a new driver.
    known_adapters: list[str] = Field(default_factory=list)


class Sweep(Model):
    """One firing of a schedule. Each step is stored before it is taken, so that a restarted head carries on."""

    sweep: str
    schedule: str
    reason: Reason
    state: SweepState = "measuring"
    started_at: AwareDatetime
    finished_at: AwareDatetime | None = None
    run: str | None = None
    # The run that measures suspected regressions again.
    confirmation: str | None = None
    # What the current step runs; dropped when the sweep ends.
    submission: Submission | None = None
    error: str | None = None


class Finding(Model):
    """A wrong output, or a failure or slowdown that a second measurement confirmed."""

    kind: FindingKind
    # Both are empty where it is the adapter as a whole that is slower.
    op: str
    case: str
    adapter: Adapter
    # New time over the baseline's, for `slower`.
    ratio: float | None = None
    reason: str | None = None

    @property
    def is_of_adapter(self) -> bool:
        return not self.op

    @property
    def description(self) -> str:
        adapter = self.adapter
        what = f"takes {self.ratio:.2f}× its baseline's time" if self.ratio else f"{self.kind}: {self.reason}"
        subject = "The adapter as a whole" if self.is_of_adapter else f"{self.op} {self.case}"
        return f"{subject} on {adapter.host} ({adapter.device}, {adapter.driver}) {what}"


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(
        findings,
        key=lambda each: (each.kind != "wrong", each.kind != "failed", bool(each.op), -(each.ratio or math.inf)),
    )
