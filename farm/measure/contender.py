"""What the attempts at a case and at a whole model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from farm.measure.batches import STEPS_IN_SPAN
from farm.measure.placement import Placements
from farm.measure.poisoning import Poisoner
from farm.measure.subject import Subject
from farm.measure.timing import Timing
from farm.measure.verifier import Wrong
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.model.result import Result
from farm.ops.operator import Invalid
from farm.ops.plan import Unsupported
from farm.ops.problem import Demand
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import DeviceLost, OutOfMemory

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer

_SHORT_BATCH = "no batch was long enough for the timer's step to be under 1% of it, so its time is only an upper bound"


class Contender(ABC):
    """One candidate of a job. Entering loads and verifies it, `take_rounds()` times it, and `result()` ends.

    A failure in loading or verifying is kept for the result, and the later stages do nothing.
    """

    _loaded: Loaded
    _demand: Demand

    def __init__(self, measurer: "Measurer", job: Job, candidate: int = 0, beside: Self | None = None) -> None:
        """In an `ab` job, B is made `beside` A, whose checks and placements it shares."""
        self._measurer = measurer
        self._job = job
        self._candidate = candidate
        self._base = beside
        self._resources = ExitStack()
        self._fields: dict[str, Any] = {"status": "ok", "versions": measurer.versions, "capabilities": measurer.gpu}
        self._timing: Timing | None = None
        self._placements: Placements = beside._placements if beside else self._new_placements()
        self._roof_placements: Placements = beside._roof_placements if beside else self._new_placements()

    @property
    def failed(self) -> bool:
        return bool(self._fields["status"] != "ok")

    def __enter__(self) -> Self:
        with ExitStack() as on_error:
            on_error.push(self)
            with self._failure_kept():
                self._load_and_verify()
            on_error.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def timing(self) -> Timing | None:
        """None if there is nothing to time: after a failure, with --check-only, or for an empty output."""
        if not (self._timing or self.failed or self._job.settings.check_only) and self._loaded.program.steps:
            with self._failure_kept():
                stopwatch, poisoner = self._measurer.stopwatch, self._poisoner()
                stopwatch.await_full_speed()
                subject = Subject(stopwatch, self._loaded, self._placements, poisoner)
                self._timing = Timing(self._measurer, subject, self._demand, self._roof_placements, self._resources)
        return self._timing

    def take_rounds(self) -> None:
        if timing := self.timing():
            timing.take_rounds(self._job.settings)

    @abstractmethod
    def result(self, save_to: Path | None = None) -> Result: ...

    @abstractmethod
    def _load_and_verify(self) -> None: ...

    @abstractmethod
    def _poisoner(self) -> Poisoner: ...

    def _new_placements(self) -> Placements:
        return self._resources.enter_context(Placements(self._measurer.device, self._measurer.gpu))

    def _note_demand(self, demand: Demand) -> None:
        self._demand = demand
        self._fields |= {"traffic_bytes": demand.traffic, "flops": demand.flops or None}

    def _result(self, warnings: list[str]) -> Result:
        warnings = [*self._job.warnings, *warnings]
        if (
            "median_us" in self._fields
            and self._timing
            and self._timing.subject.forecast.step_share > 1 / STEPS_IN_SPAN
        ):
            warnings.append(f"{self._job.op} {self._job.case}: {_SHORT_BATCH}")
        return Result.of(self._job, self._measurer.adapter, self._candidate, warnings=warnings, **self._fields)

    @contextmanager
    def _failure_kept(self) -> Iterator[None]:
        try:
            yield
        except DeviceLost:
            raise
        except Wrong as wrong:
            self._fields |= {"status": "wrong", "reason": str(wrong), "mismatch": wrong.mismatch}
        except (Unsupported, OutOfMemory, MemoryError) as reason:
            self._fields |= {"status": "skipped", "reason": str(reason) or "not supported, or out of memory"}
        except (FarmError, Invalid) as error:
            self._fields |= {"status": "error", "reason": str(error)}
