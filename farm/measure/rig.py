"""Everything that one process keeps for measuring on one adapter."""

import platform
from collections.abc import Callable

import numpy as np

from farm import __version__
from farm.measure.checks import CaseChecks
from farm.measure.roof import Roofs
from farm.measure.stopwatch import Stopwatch
from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.case import Case
from farm.model.errors import FarmError
from farm.model.job import Candidate, Job
from farm.ops.source import Source
from farm.runtimes.wgpu.adapters import reopen
from farm.runtimes.wgpu.device import WGPU_VERSION, Device

VERSIONS = {"farm": __version__, "wgpu": WGPU_VERSION, "numpy": np.__version__, "python": platform.python_version()}


class Rig:
    def __init__(self, offer: Offer, fetch: Callable[[str], bytes]) -> None:
        self.adapter = offer.adapter
        self.gpu = offer.capabilities
        self.device = Device(reopen(offer))
        self.stopwatch = Stopwatch(self.device, self.gpu)
        self.roofs = Roofs(self.device, self.gpu, self.stopwatch)
        self._fetch = fetch
        self._checks: dict[tuple[str, str, str | None], CaseChecks] = {}

    def checks(self, job: Job, candidate: Candidate) -> CaseChecks:
        """Only the latest case's inputs are kept: they can be hundreds of megabytes."""
        key = (job.case_hash, candidate.source_hash, candidate.folder)
        if key not in self._checks:
            hashes = job.blobs
            self._checks = {old: kept for old, kept in self._checks.items() if hashes.issuperset(old[:2])}
            source = Source.from_blob(self._blob(candidate.source_hash), candidate.folder)
            self._checks[key] = CaseChecks(source, Case.model_validate_json(self._blob(job.case_hash)))
        return self._checks[key]

    def _blob(self, name: str) -> bytes:
        content = self._fetch(name)
        if content_hash(content) != name:
            raise FarmError(f"blob {name} arrived damaged")
        return content
