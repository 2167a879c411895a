"""A result: one case, in one configuration, on one adapter."""

import math
import statistics
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import Field, ValidationInfo, model_validator

from farm.model.adapter import Adapter, Capabilities
from farm.model.base import Hash, Items, Model, Tunables
from farm.model.job import Job, Search, Side
from farm.model.limits import MAX_FIGURE, MIN_TIME_US
from farm.model.moments import Moment
from farm.model.network import WHOLE_MODEL, Breakdown
from farm.model.parsing import is_input

Status = Literal["ok", "wrong", "skipped", "error", "timeout", "crashed"]
# Timestamps around each launch, timestamps around batches, or the wall clock around batches: the best first.
TimerName = Literal["timestamps", "batched", "wall"]
Bound = Literal["launch", "memory", "compute"]
# The ways in which an adapter may do arithmetic.
Peak = Literal["float32", "float16", "float32_matrices", "float16_matrices"]
Microseconds = Annotated[float, Field(gt=0)]
Round = Annotated[list[Microseconds], Field(min_length=1)]
Rate = Annotated[float, Field(ge=0)]

FAILED: frozenset[Status] = frozenset({"wrong", "error", "timeout", "crashed"})
# Which of a case's results stands for it: the first of these, and among timed ones the lowest `contest_us`.
# The store keeps each result's place in this order, so a change to either needs a migration.
_STANDINGS = ("wrong", "crashed", "timeout", "error", "timed", "ok", "skipped")
# How far a result's selection samples are believed when they disagree with its rounds.
SELECTION_SLACK = 1.15


class Samples(Model):
    """Every raw time, in microseconds."""

    # The headline samples. Round n of `roof` was taken straight after round n of these.
    rounds: list[Round] = Field(min_length=1)
    roof: list[Round] = []
    hot: list[Microseconds] = []
    selection: list[Microseconds] = []


class Peaks(Model):
    """The best rates that the farm's own plain programs reached on the adapter."""

    gbps: Annotated[float, Field(gt=0, le=MAX_FIGURE)]
    gflops: dict[Peak, Annotated[float, Field(gt=0, le=MAX_FIGURE)]] = Field(min_length=1)


class Mismatch(Model):
    """The first element that differs. Values are text because JSON has no NaN."""

    check: str
    tensor: str
    index: list[int]
    expected: str
    actual: str


class Trial(Model):
    """What became of one candidate while tuning."""

    variant: str
    tunables: Tunables
    status: Status
    reason: str | None = None
    median_us: Microseconds | None = None
    dropped_early: bool = False


class Result(Model):
    op: str
    case: str
    variant: str | None = None
    tunables: Tunables = {}
    adapter: Adapter
    status: Status
    reason: str | None = None
    mismatch: Mismatch | None = None
    # Where the checks fall short.
    warnings: list[str] = []

    cache: Literal["cold", "hot"] | None = None
    timer: TimerName | None = None
    # The least time that the timer can tell apart, as measured on the device.
    timer_step_us: Rate | None = None
    median_us: Microseconds | None = None
    gbps: Rate | None = None
    gflops: Rate | None = None
    roof_us: Microseconds | None = None
    bound: Bound | None = None
    # Set where the roof is arithmetic, and not a copy.
    roof_peak: Peak | None = None
    hot_us: Microseconds | None = None
    # Helps to choose among a case's configurations. It comes from samples that `median_us` does not use.
    selection_us: Microseconds | None = None
    # Each round's median. These outlive the raw samples when a store is thinned.
    round_us: list[Microseconds] = []
    roof_round_us: list[Microseconds] = []
    # In how many places in memory the rounds ran.
    placements: Annotated[int, Field(ge=1)] = 1
    samples: Samples | None = None
    traffic_bytes: Annotated[int, Field(ge=0)] | None = None
    # As its operator states them. A case that has any is also given its adapter's peaks.
    flops: Annotated[int, Field(ge=0)] | None = None
    peaks: Peaks | None = None
    # The time to build its pipelines, unless the device had built any of them before.
    compile_ms: Rate | None = None

    case_hash: Hash
    # The operator's folder, and the shaders and dispatches rendered from it for this case.
    source_hash: Hash
    kernel_hash: Hash | None = None
    capabilities: Capabilities | None = None
    versions: dict[str, str] = {}
    measured_at: Moment = Field(default_factory=lambda: datetime.now(UTC))

    side: Side | None = None
    # On side B: in what its checks differ from A's.
    changed_checks: list[str] = []
    trials: Items[Trial] = []
    # Set if the trials are those that a search had time for.
    search: Search | None = None
    # Of a whole model's total.
    model: Breakdown | None = None

    @model_validator(mode="after")
    def _speed_has_evidence(self) -> Self:
        if self.status != "ok" and not self.reason:
            raise ValueError(f"a result that is {self.status} needs a reason")
        if self.median_us is None:
            speeds = (self.gbps, self.gflops, self.roof_us, self.hot_us, self.selection_us, self.samples)
            if self.round_us or any(speed is not None for speed in speeds):
                raise ValueError("a result with no median_us cannot have a speed")
            return self
        if self.status != "ok":
            raise ValueError(f"a result that is {self.status} cannot have a time")
        if not (self.cache and self.timer and self.round_us):
            raise ValueError("a time needs its cache mode, its timer and its rounds")
        if not math.isclose(self.median_us, statistics.median(self.round_us), rel_tol=1e-6):
            raise ValueError("median_us is not the median of round_us")
        if self.samples and [statistics.median(times) for times in self.samples.rounds] != self.round_us:
            raise ValueError("round_us is not the median of each round of samples")
        return self

    @model_validator(mode="after")
    def _figures_are_possible(self, info: ValidationInfo) -> Self:
        """Input is refused. Earlier releases stored any time, and such a one is read as the nearest limit."""
        single = filter(None, (self.median_us, self.roof_us, self.hot_us, self.selection_us))
        nearest: dict[str, Any] = {}
        if _any_impossible([*single, *self.round_us, *self.roof_round_us]):
            for name in ("median_us", "roof_us", "hot_us", "selection_us", "round_us", "roof_round_us"):
                if (times := getattr(self, name)) and _nearest_possible(times) != times:
                    nearest[name] = _nearest_possible(times)
        if not is_input(info):
            return self.model_copy(update=nearest) if nearest else self
        others = [trial.median_us for trial in self.trials if trial.median_us]
        if raw := self.samples:
            others += chain(raw.hot, raw.selection, *raw.rounds, *raw.roof)
        if nearest or _any_impossible(others):
            where = next(iter(nearest), "a sample or a trial")
            raise ValueError(f"{where} has a time outside {MIN_TIME_US:g} to {MAX_FIGURE:g} µs")
        for name in ("gbps", "gflops", "traffic_bytes", "flops", "placements", "timer_step_us", "compile_ms"):
            if (getattr(self, name) or 0) > MAX_FIGURE:
                raise ValueError(f"{name} is above {MAX_FIGURE:g}")
        return self

    @classmethod
    def of(cls, job: Job, adapter: Adapter, candidate: int = 0, **fields: Any) -> Self:
        """A result for one of the job's candidates."""
        chosen = job.candidates[candidate]
        identity = {
            "op": job.op,
            "case": job.case,
            "case_hash": job.case_hash,
            "source_hash": chosen.source_hash,
            "variant": chosen.variant,
            "tunables": chosen.tunables,
            "side": job.sides[candidate] if job.kind == "ab" else None,
        }
        return cls.model_validate({**identity, "adapter": adapter, **fields})

    @property
    def roof_share(self) -> float | None:
        return self.roof_us / self.median_us if self.roof_us and self.median_us else None

    @property
    def is_of_model(self) -> bool:
        """One whose job crashed has no breakdown."""
        return self.op == WHOLE_MODEL and (self.model is not None or self.variant is None)

    def has_roof_like(self, other: "Result") -> bool:
        """Whether both roofs were timed, and on the same work."""
        work = [(each.roof_peak, each.flops if each.roof_peak else each.traffic_bytes) for each in (self, other)]
        return bool(self.roof_us and other.roof_us) and work[0] == work[1]


def _any_impossible(times: Sequence[float]) -> bool:
    return bool(times) and (min(times) < MIN_TIME_US or max(times) > MAX_FIGURE)


def _nearest_possible(times: float | list[float]) -> Any:
    return list(map(_nearest_possible, times)) if isinstance(times, list) else min(max(times, MIN_TIME_US), MAX_FIGURE)


def unmeasured(job: Job, adapter: Adapter, status: Status, reason: str) -> list[Result]:
    """The results that stand for a job which could not be carried out."""
    return [Result.of(job, adapter, candidate, status=status, reason=reason) for candidate in range(len(job.sides))]


def warnings_of(results: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(warning for result in results for warning in result.warnings))


def standing(status: Status, timed: bool) -> int:
    """The lowest stands for its case. A failure in any configuration outranks the fastest one."""
    return _STANDINGS.index("timed" if timed else status)


class Outcome(Protocol):
    """As much of a result as decides whether it stands for its case."""

    @property
    def status(self) -> Status: ...
    @property
    def median_us(self) -> float | None: ...
    @property
    def selection_us(self) -> float | None: ...


def contest_us(result: Outcome) -> float | None:
    """The time by which a case's configurations are ordered.

    The lowest of several medians is partly luck, so the separate selection samples settle a close contest. They are
    few and taken in one moment, though, and a burst of load can double them. So they are held near the median, and
    the winner's time is at most SELECTION_SLACK squared times the lowest.
    """
    if not (median := result.median_us):
        return None
    return min(max(result.selection_us or median, median / SELECTION_SLACK), median * SELECTION_SLACK)


def precedence(result: Outcome) -> tuple[int, float]:
    return standing(result.status, result.median_us is not None), contest_us(result) or math.inf


def headlines(results: Iterable[Result]) -> list[Result]:
    """One result per case, adapter and side: a failure, else the fastest configuration, else a skip."""
    best: dict[tuple[str, str, str, Side | None], Result] = {}
    for result in results:
        key = (result.op, result.case, result.adapter.id, result.side)
        if key not in best or precedence(result) < precedence(best[key]):
            best[key] = result
    return list(best.values())
