"""One candidate of a job, from its plan to its result."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from farm.cases.metrics import declared_work
from farm.measure.admission import TimeLimit, require_room
from farm.measure.batches import STEPS_IN_SPAN
from farm.measure.checks import CaseChecks
from farm.measure.held_checks import HeldChecks, changed_checks, same_python
from farm.measure.placement import Placements
from farm.measure.roof import require_plausible
from farm.measure.sampling import Sampler
from farm.measure.sentry import Sentry
from farm.measure.subject import Subject
from farm.measure.tensors import save_tensors
from farm.measure.verifier import Verifier, Wrong
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.model.result import Result, Samples
from farm.ops.loader import blamed_on
from farm.ops.lowering import build_program
from farm.ops.operator import Invalid
from farm.ops.plan import Unsupported
from farm.ops.problem import traffic
from farm.ops.program import Program
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import DeviceLost, OutOfMemory

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer

_SHORT_BATCH = "no batch was long enough for the timer's step to be under 1% of it, so its time is only an upper bound"


class Attempt:
    """Use as `with Attempt(...) as attempt`: entering loads and verifies, `take_rounds()` times, `result()` ends.

    A failure at any stage is kept for the result, and the later stages do nothing.
    """

    def __init__(self, measurer: "Measurer", job: Job, candidate: int = 0, beside: "Attempt | None" = None) -> None:
        """In an `ab` job, B is made `beside` A, whose checks and placements it shares."""
        self._measurer = measurer
        self._job = job
        self._candidate = candidate
        self._base = beside
        self._resources = ExitStack()
        self._fields: dict[str, Any] = {"status": "ok", "versions": measurer.versions, "capabilities": measurer.gpu}
        self._fields["changed_checks"] = ["case"] if beside and job.redefined else []
        self._checks: CaseChecks | None = None
        self._verifier: Verifier | None = None
        self._sentry: Sentry | None = None
        self._subject: Subject | None = None
        self._sampler: Sampler | None = None
        # For the kernel, and for its roof.
        self._placements: list[Placements] = (
            beside._placements
            if beside
            else [self._resources.enter_context(Placements(measurer.device, measurer.gpu)) for _ in range(2)]
        )

    @property
    def failed(self) -> bool:
        return bool(self._fields["status"] != "ok")

    def __enter__(self) -> Self:
        chosen = self._job.candidates[self._candidate]
        with self._failure_kept():
            self._checks = checks = self._measurer.checks(self._job, chosen)
            program = build_program(checks.source, checks.problem, self._measurer.gpu, chosen.tunables, chosen.variant)
            self._fields |= {"variant": program.variant, "kernel_hash": program.hash}
            with blamed_on(checks.source):
                self._traffic = traffic(checks.operator, checks.problem)
            self._fields["traffic_bytes"] = sum(self._traffic)
            launch = self._admit(program, checks)
            self._loaded = self._resources.enter_context(Loaded(self._measurer.device, program))
            self._fields["compile_ms"] = self._loaded.compile_ms
            self._verifier = Verifier(self._loaded, self._with_checks_of_base(checks), launch)
            self._verifier.before_timing()
            self._checks.require_able_to_fail()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def subject(self) -> Subject | None:
        """None if there is nothing to time: after a failure, with --check-only, or for an empty output."""
        wanted = not (self._subject or self.failed or self._job.settings.check_only)
        if wanted and self._verifier and self._loaded.program.steps:
            with self._failure_kept():
                self._sentry = self._resources.enter_context(
                    Sentry(self._loaded, self._verifier.timed, self._measurer.gpu)
                )
                self._measurer.stopwatch.await_full_speed()
                self._subject = Subject(self._measurer.stopwatch, self._loaded, self._placements[0], self._sentry)
        return self._subject

    def sampler(self) -> Sampler | None:
        """A new one, whose samples replace any earlier one's."""
        if subject := self.subject():
            self._sampler = Sampler(self._measurer.stopwatch, subject, self._roof, self._job.settings.budget_s)
        return self._sampler

    def take_rounds(self) -> None:
        while sampler := self.sampler():
            sampler.take_rounds(self._job.settings)
            if not self.must_be_timed_again():
                return

    def must_be_timed_again(self) -> bool:
        """True at most once, if the rounds so far were quick only thanks to work that the plan keeps in its state."""
        assert self._subject and self._sampler
        return self._subject.owed_to_state(statistics.median(self._sampler.round_us))

    def result(self, save_to: Path | None = None) -> Result:
        """Verify again, and give a time only if that passes too."""
        if self._verifier and not self.failed:
            with self._failure_kept():
                samples = self._sampler.finish() if self._sampler else None
                self._verifier.after_timing(self._sentry.sightings() if self._sentry else [])
                self._fields |= self._speed(samples) if samples else {}
        warnings = [*self._job.warnings, *(self._checks.warnings if self._checks else [])]
        if "median_us" in self._fields and self._subject and self._subject.pace.step_share > 1 / STEPS_IN_SPAN:
            warnings = [*warnings, f"{self._job.op} {self._job.case}: {_SHORT_BATCH}"]
        result = Result.of(self._job, self._measurer.adapter, self._candidate, warnings=warnings, **self._fields)
        if save_to and self._checks and self._verifier and self._verifier.tensors:
            signature, case = self._checks.operator.signature, self._checks.case
            names = signature.match("inputs", case.inputs) | signature.match("outputs", case.outputs)
            save_tensors(save_to, result, case, {names.get(k, k): v for k, v in self._verifier.tensors.items()})
        return result

    @cached_property
    def _roof(self) -> Subject | None:
        try:
            plain = self._resources.enter_context(self._measurer.roofs.load(*self._traffic))
        except (Unsupported, OutOfMemory):
            return None
        stopwatch = self._measurer.stopwatch
        return Subject(stopwatch, plain, self._placements[1], pace=stopwatch.plain_pace(sum(self._traffic)))

    def _admit(self, program: Program, checks: CaseChecks) -> Callable[[Loaded], None]:
        """Raises Unsupported, or gives the way to launch it."""
        measurer, settings = self._measurer, self._job.settings
        require_room(program, sum(self._traffic), measurer.gpu, settings, len(self._job.sides))
        # A reset under wgpu costs one worker. In a browser it costs every tab, and the browser may then ban WebGPU.
        if measurer.adapter.runtime == "wgpu" or not program.steps:
            return Loaded.launch
        limit = TimeLimit(measurer.stopwatch, measurer.gpu, settings)
        limit.require_estimate(sum(self._traffic), declared_work(checks.operator, checks.case).flops)
        return limit.launch

    def _with_checks_of_base(self, own: CaseChecks) -> CaseChecks | HeldChecks:
        base = self._base._checks if self._base else None
        if base is None or not base.can_be_built():
            return own
        if same_python(base, own):
            self._checks = base
            return base
        changed = changed_checks(base, own)
        self._fields["changed_checks"] += changed
        return HeldChecks(base, own) if changed and not self._job.settings.accept_checks else own

    def _speed(self, samples: Samples) -> dict[str, Any]:
        assert self._checks
        round_us = [statistics.median(times) for times in samples.rounds]
        roof_round_us = [statistics.median(times) for times in samples.roof]
        median_us = statistics.median(round_us)
        require_plausible(median_us, roof_round_us, sum(self._traffic), self._measurer.gpu)
        work = declared_work(self._checks.operator, self._checks.case)
        stopwatch = self._measurer.stopwatch
        return {
            "cache": stopwatch.cache,
            "timer": stopwatch.timer,
            "timer_step_us": stopwatch.step_us,
            "median_us": median_us,
            "gbps": work.bytes / median_us / 1000,
            "gflops": None if work.flops is None else work.flops / median_us / 1000,
            "roof_us": statistics.median(roof_round_us) if roof_round_us else None,
            "hot_us": statistics.median(samples.hot) if samples.hot else median_us,
            "selection_us": statistics.median(samples.selection),
            "round_us": round_us,
            "roof_round_us": roof_round_us,
            "placements": min(len(round_us), self._placements[0].count),
            "samples": samples,
        }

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
