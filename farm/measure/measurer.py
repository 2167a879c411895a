"""Carries out jobs on one adapter. Ray's actors and `farm run` both wrap this."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from farm.measure.attempt import Attempt
from farm.measure.rig import Rig
from farm.measure.tuning import tune
from farm.model.adapter import Offer
from farm.model.errors import explanation
from farm.model.job import Job
from farm.model.result import Result, unmeasured
from farm.runtimes.wgpu.device import DeviceLost, explained_errors
from farm.runtimes.wgpu.timer import BadTimestamps

__all__ = ["DeviceLost", "Measurer"]


class Measurer:
    """One per process, because a process chooses its driver once. The caller holds the card's lock."""

    def __init__(self, offer: Offer, fetch: Callable[[str], bytes]) -> None:
        self.rig = Rig(offer, fetch)

    def run(self, job: Job, save_tensors: Path | None = None) -> list[Result]:
        """Raises only DeviceLost. Any other failure is a result."""
        try:
            with explained_errors():
                try:
                    return self._carry_out(job, save_tensors)
                except BadTimestamps:
                    with self.rig.stopwatch.on_wall_clock():
                        return self._carry_out(job, save_tensors)
        except DeviceLost:
            raise
        except Exception as error:
            return unmeasured(job, self.rig.adapter, "error", explanation(error))

    def _carry_out(self, job: Job, save_tensors: Path | None) -> list[Result]:
        with nullcontext() if job.settings.check_only else self.rig.stopwatch.paced():
            return self._by_kind(job, save_tensors)

    def _by_kind(self, job: Job, save_tensors: Path | None) -> list[Result]:
        if job.sides == ("a", "b"):
            # Imported here because its statistics are slow to load.
            from farm.measure.interleaving import measure_ab

            return measure_ab(self.rig, job, save_tensors)
        if job.kind == "tune":
            return [tune(self.rig, job)]
        with Attempt(self.rig, job) as attempt:
            attempt.take_rounds()
            return [attempt.result(save_tensors)]
