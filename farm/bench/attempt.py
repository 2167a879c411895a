"""One candidate of a job, from its plan to its result."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from farm.bench.rig import VERSIONS, Rig
from farm.bench.sampling import Sampler
from farm.bench.saving import save_tensors
from farm.bench.verifier import Verifier, Wrong
from farm.cases.metrics import declared_work
from farm.gpu.device import DeviceLost, OutOfMemory, explained_errors
from farm.gpu.loaded import Loaded
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.model.result import Result, Samples
from farm.ops.loader import blamed_on
from farm.ops.lowering import build_program
from farm.ops.operator import Invalid
from farm.ops.plan import Unsupported
from farm.ops.problem import traffic


class Attempt:
    """Use as `with Attempt(...) as attempt`: entering loads and verifies, `sampler()` times, `result()` ends.

    A failure at any stage is kept for the result, and the later stages do nothing.
    """

    def __init__(self, rig: Rig, job: Job, candidate: int = 0) -> None:
        self._rig = rig
        self._job = job
        self._candidate = candidate
        self._resources = ExitStack()
        self._fields: dict[str, Any] = {"status": "ok", "versions": VERSIONS, "capabilities": rig.gpu}
        self._verifier: Verifier | None = None
        self._sampler: Sampler | None = None

    @property
    def failed(self) -> bool:
        return bool(self._fields["status"] != "ok")

    def __enter__(self) -> Self:
        chosen = self._job.candidates[self._candidate]
        with self._failure_kept():
            self._checks = checks = self._rig.checks(self._job, chosen)
            program = build_program(checks.source, checks.problem, self._rig.gpu, chosen.tunables, chosen.variant)
            with blamed_on(checks.source):
                self._traffic = traffic(checks.operator, checks.problem)
            self._fields |= {
                "variant": program.variant,
                "kernel_hash": program.hash,
                "traffic_bytes": sum(self._traffic),
            }
            self.loaded = self._resources.enter_context(Loaded(self._rig.device, program))
            self._verifier = Verifier(self.loaded, checks)
            self._verifier.before_timing()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def sampler(self) -> Sampler | None:
        """None if there is nothing to time: after a failure, with --check-only, or for an empty output."""
        if self.failed or self._job.settings.check_only or not self.loaded.program.steps:
            return None
        self._rig.stopwatch.await_full_speed()
        try:
            roof = self._resources.enter_context(self._rig.roofs.load(*self._traffic))
        except (Unsupported, OutOfMemory):
            roof = None
        self._sampler = Sampler(self._rig.stopwatch, self.loaded, roof, self._job.settings.budget_s)
        return self._sampler

    def result(self, save_to: Path | None = None) -> Result:
        """Verify again, and give a time only if that passes too."""
        if self._verifier and not self.failed:
            with self._failure_kept():
                samples = self._sampler.finish() if self._sampler else None
                self._verifier.after_timing()
                self._fields |= self._speed(samples) if samples else {}
        result = Result.of(self._job, self._rig.adapter, self._candidate, **self._fields)
        if save_to and self._verifier and self._verifier.tensors:
            save_tensors(save_to, result, self._checks.case, self._verifier.tensors)
        return result

    def _speed(self, samples: Samples) -> dict[str, Any]:
        round_us = [statistics.median(times) for times in samples.rounds]
        roof_round_us = [statistics.median(times) for times in samples.roof]
        median_us = statistics.median(round_us)
        work = declared_work(self._checks.operator, self._checks.case)
        stopwatch = self._rig.stopwatch
        return {
            "cache": stopwatch.cache,
            "timer": stopwatch.timer,
            "median_us": median_us,
            "gbps": work.bytes / median_us / 1000,
            "gflops": None if work.flops is None else work.flops / median_us / 1000,
            "roof_us": statistics.median(roof_round_us) if roof_round_us else None,
            "hot_us": statistics.median(samples.hot) if samples.hot else median_us,
            "selection_us": statistics.median(samples.selection),
            "round_us": round_us,
            "roof_round_us": roof_round_us,
            "samples": samples,
        }

    @contextmanager
    def _failure_kept(self) -> Iterator[None]:
        try:
            with explained_errors():
                yield
        except DeviceLost:
            raise
        except Wrong as wrong:
            self._fields |= {"status": "wrong", "reason": str(wrong), "mismatch": wrong.mismatch}
        except (Unsupported, OutOfMemory, MemoryError) as reason:
            self._fields |= {"status": "skipped", "reason": str(reason) or "not supported, or out of memory"}
        except (FarmError, Invalid) as error:
            self._fields |= {"status": "error", "reason": str(error)}
