"""Carries out jobs on one adapter, and keeps what they share."""

import platform
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from farm import __version__
from farm.measure.admission import require_applicable
from farm.measure.attempt import Attempt
from farm.measure.checks import CaseChecks
from farm.measure.replay import Replay
from farm.measure.roof import Roofs
from farm.measure.stopwatch import Stopwatch
from farm.measure.timers import BadTimestamps
from farm.measure.tuning import tune
from farm.measure.verified import Verified
from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.case import Case
from farm.model.errors import FarmError, explanation
from farm.model.job import Candidate, Job
from farm.model.result import Result, unmeasured
from farm.ops.source import Source
from farm.runtimes.choice import open_device
from farm.runtimes.runtime import Device, DeviceLost, OutOfMemory

_LIBRARY_VERSIONS = {"numpy": np.__version__, "python": platform.python_version()}


class Measurer:
    """One per process, because a process chooses its driver once. The caller holds the card's lock."""

    def __init__(self, offer: Offer, fetch: Callable[[str], bytes], device: Device | None = None) -> None:
        self.adapter = offer.adapter
        self.gpu = offer.capabilities
        self.device = device or open_device(offer)
        self.versions = {"farm": __version__, **self.device.versions, **_LIBRARY_VERSIONS}
        self.stopwatch = Stopwatch(self.device, self.gpu)
        self.roofs = Roofs(self.device, self.gpu, self.stopwatch)
        self.verified = Verified()
        self._fetch = fetch
        self._checks: dict[tuple[str, str, str | None], CaseChecks] = {}

    def run(self, job: Job, save_tensors: Path | None = None) -> list[Result]:
        """Raises only DeviceLost. Any other failure is a result."""
        try:
            try:
                return self._carry_out(job, save_tensors)
            except BadTimestamps:
                with self.stopwatch.on_wall_clock():
                    return self._carry_out(job, save_tensors)
        except DeviceLost:
            raise
        except OutOfMemory as error:
            return unmeasured(job, self.adapter, "skipped", str(error))
        except Exception as error:
            return unmeasured(job, self.adapter, "error", explanation(error))

    def checks(self, job: Job, candidate: Candidate) -> CaseChecks:
        """Only the latest case's inputs are kept: they can be hundreds of megabytes."""
        key = (job.case_hash, candidate.source_hash, candidate.folder)
        if key not in self._checks:
            if all(case != job.case_hash for case, *_ in self._checks):
                self.device.end_case()
            # A key starts with the hashes of its case and its source.
            needed = job.blobs
            self._checks = {old: kept for old, kept in self._checks.items() if needed.issuperset(old[:2])}
            source = Source.from_blob(self.blob(candidate.source_hash), candidate.folder)
            case = Case.model_validate_json(self.blob(job.case_hash))
            require_applicable(case, self.gpu)
            self._checks[key] = CaseChecks(source, case)
        return self._checks[key]

    def blob(self, name: str) -> bytes:
        content = self._fetch(name)
        if content_hash(content) != name:
            raise FarmError(f"blob {name} arrived damaged")
        return content

    def _carry_out(self, job: Job, save_tensors: Path | None) -> list[Result]:
        with nullcontext() if job.settings.check_only else self.stopwatch.paced():
            return self._by_kind(job, save_tensors)

    def _by_kind(self, job: Job, save_tensors: Path | None) -> list[Result]:
        contender = Attempt if job.parts is None else Replay
        if job.sides == ("a", "b"):
            # Imported here because its statistics are slow to load.
            from farm.measure.interleaving import measure_ab

            return measure_ab(contender, self, job, save_tensors)
        if job.kind == "tune":
            return [tune(self, job)]
        with contender(self, job) as attempt:
            attempt.take_rounds()
            return [attempt.result(save_tensors)]
