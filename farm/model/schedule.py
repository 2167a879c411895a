"""Schedules, the sweeps they start, and what those find."""

from typing import Literal

from pydantic import AwareDatetime, Field, JsonValue

from farm.model.adapter import Adapter
from farm.model.base import Model
from farm.model.job import Submission

Reason = Literal["cron", "run-now", "new driver"]
SweepState = Literal["measuring", "confirming", "succeeded", "failed"]
FindingKind = Literal["wrong", "failed", "slower"]


class Schedule(Model):
    name: str
    cron: str | None = None
    timezone: str = "UTC"
    on_new_driver: bool = False
    # What to measure, as a farm.engine.preparing.Request. Its files are read again at each firing.
    request: dict[str, JsonValue]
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
