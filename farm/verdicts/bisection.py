"""What a bisection reads from one comparison, and what it finds in the end."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from farm.model.base import Model
from farm.model.result import Status
from farm.verdicts.comparison import Verdict

Mark = Literal["good", "bad", "skip"]


class CaseOnAdapter(NamedTuple):
    adapter: str
    op: str
    case: str


class Observation(NamedTuple):
    """One case on one adapter at a commit, against an earlier commit."""

    verdict: Verdict
    # The commit's own; None if it could not be run.
    status: Status | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    reason: str | None = None
    changed_checks: Sequence[str] = ()
    paired: bool = False

    @property
    def is_worse(self) -> bool:
        return self.verdict in ("slower", "broken")


class BisectionStep(Model):
    """One `ab` run."""

    base: str
    commit: str
    run: str
    budget_s: float


class SkippedCommit(Model):
    commit: str
    reason: str


class Culprit(Model):
    """Where one case went bad on one adapter."""

    op: str
    case: str
    adapter: str
    verdict: Verdict
    # None unless the evidence singles out one of the suspects, which are listed oldest first.
    first_bad: str | None
    suspects: list[str]
    # The time just after the suspects over the time just before them.
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    reason: str | None = None
    changed_checks: list[str] = []
    paired: bool = False


class Bisection(Model):
    good: str
    bad: str
    # These three are the earliest culprit's. With no culprit, the verdict is the worst of BAD against GOOD.
    verdict: Verdict
    first_bad: str | None = None
    suspects: list[str] = []
    culprits: list[Culprit] = []
    skipped: list[SkippedCommit] = []
    steps: list[BisectionStep] = []
    warnings: list[str] = []


def mark(observation: Observation, symptom: Observation) -> Mark:
    """Whether a commit has the symptom that is sought. One that fails in another way says nothing about it."""
    if symptom.verdict == "broken":
        if observation.verdict == "broken":
            return "bad" if observation.status == symptom.status else "skip"
        return "good" if observation.status == "ok" or observation.ratio else "skip"
    if observation.verdict == "slower":
        return "bad"
    if observation.verdict in ("same", "faster") or (
        observation.interval and observation.interval[1] < _halfway(symptom)
    ):
        return "good"
    return "skip"


def is_settled(
    observation: Observation, earlier: Observation | None, symptom: Observation | None, min_effect: float
) -> bool:
    """Whether more rounds would be wasted. `earlier` is the same comparison with fewer of them."""
    if not (observation.ratio and observation.interval) or (symptom and symptom.verdict == "broken"):
        return True
    low, high = observation.interval
    if observation.verdict == "slower":
        # One false alarm would send the search the wrong way, so a slowdown of another size has to show twice.
        return bool((symptom and low > _halfway(symptom)) or (earlier and earlier.verdict == "slower"))
    if observation.verdict == "unclear":
        return bool(symptom and high < _halfway(symptom) and observation.ratio < 1 + min_effect)
    return True


def _halfway(symptom: Observation) -> float:
    return math.sqrt(symptom.ratio or 1)
