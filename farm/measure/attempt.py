"""One candidate of a case's job, from its plan to its result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from farm.cases.metrics import declared_work
from farm.measure.admission import TimeLimit, require_room
from farm.measure.checks import CaseChecks
from farm.measure.contender import Contender
from farm.measure.held_checks import HeldChecks, changed_checks, same_python
from farm.measure.roof import require_plausible, require_plausible_rate
from farm.measure.saving import save_tensors
from farm.measure.sentry import Sentry
from farm.measure.verifier import Verifier
from farm.model.result import Result
from farm.ops.blame import blamed_on
from farm.ops.lowering import build_program
from farm.ops.problem import demand
from farm.ops.program import Program
from farm.runtimes.loaded import Loaded


class Attempt(Contender):
    _checks: CaseChecks | None = None
    _verifier: Verifier | None = None
    _sentry: Sentry | None = None

    def result(self, save_to: Path | None = None) -> Result:
        """Verify again, and give a time only if that passes too."""
        if self._verifier and not self.failed:
            with self._failure_kept():
                speed = self._timing.finish() if self._timing else {}
                self._verifier.after_timing(self._sentry.sightings() if self._sentry else [])
                if speed:
                    self._require_plausible(speed)
                    self._fields |= speed | self._rates(speed["median_us"])
        result = self._result(self._checks.warnings if self._checks else [])
        self._measurer.verified.note(self._job, self._candidate, result)
        if save_to and self._checks and self._verifier and self._verifier.tensors:
            signature, case = self._checks.operator.signature, self._checks.case
            names = signature.match("inputs", case.inputs) | signature.match("outputs", case.outputs)
            save_tensors(save_to, result, case, {names.get(k, k): v for k, v in self._verifier.tensors.items()})
        return result

    def _load_and_verify(self) -> None:
        self._fields["changed_checks"] = ["case"] if self._base and self._job.redefined else []
        chosen = self._job.candidates[self._candidate]
        self._checks = checks = self._measurer.checks(self._job, chosen)
        program = build_program(checks.source, checks.problem, self._measurer.gpu, chosen.tunables, chosen.variant)
        self._fields |= {"variant": program.variant, "kernel_hash": program.hash}
        with blamed_on(checks.source):
            self._note_demand(demand(checks.operator, checks.problem))
        launch = self._admit(program, checks)
        self._loaded = self._resources.enter_context(Loaded(self._measurer.device, program))
        self._fields["compile_ms"] = self._loaded.compile_ms
        self._verifier = Verifier(self._loaded, self._with_checks_of_base(checks), launch)
        self._verifier.before_timing()
        self._checks.require_able_to_fail()

    def _poisoner(self) -> Sentry:
        assert self._verifier
        self._sentry = self._resources.enter_context(Sentry(self._loaded, self._verifier.timed, self._measurer.gpu))
        return self._sentry

    def _admit(self, program: Program, checks: CaseChecks) -> Callable[[Loaded], None]:
        """Raises Unsupported, or gives the way to launch it."""
        measurer, settings = self._measurer, self._job.settings
        require_room(program, self._demand.traffic, measurer.gpu, settings, len(self._job.sides))
        limit = TimeLimit(measurer.stopwatch, measurer.gpu, settings)
        if program.steps:
            limit.require_light(self._demand.flops)
        # A reset under wgpu costs one worker. In a browser it costs every tab, and the browser may then ban WebGPU.
        if measurer.adapter.runtime == "wgpu" or not program.steps:
            return Loaded.launch
        limit.require_estimate(self._demand.traffic, declared_work(checks.operator, checks.case).flops)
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

    def _require_plausible(self, speed: dict[str, Any]) -> None:
        median_us = speed["median_us"]
        if speed["peaks"]:
            require_plausible_rate(median_us, self._demand.flops, speed["peaks"])
        if not speed.get("roof_peak"):
            require_plausible(median_us, speed.get("roof_round_us", ()), self._demand.traffic, self._measurer.gpu)

    def _rates(self, median_us: float) -> dict[str, float | None]:
        assert self._checks
        work = declared_work(self._checks.operator, self._checks.case)
        return {
            "gbps": work.bytes / median_us / 1000,
            "gflops": None if work.flops is None else work.flops / median_us / 1000,
        }
