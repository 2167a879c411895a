"""What became of the cases that an adapter has just run, so that a model's replay need not verify them again."""

from typing import NamedTuple

from farm.model.job import Job
from farm.model.result import Result, Status

# More than the distinct cases of any model.
_REMEMBERED = 4096


class Fate(NamedTuple):
    status: Status
    reason: str | None


class Verified:
    def __init__(self) -> None:
        self._fates: dict[str, Fate] = {}

    def note(self, job: Job, candidate: int, result: Result) -> None:
        self._fates.pop(key := _key(job, candidate), None)
        self._fates[key] = Fate(result.status, result.reason)
        if len(self._fates) > _REMEMBERED:
            del self._fates[next(iter(self._fates))]

    def fate(self, job: Job, candidate: int) -> Fate | None:
        return self._fates.get(_key(job, candidate))


def _key(job: Job, candidate: int) -> str:
    """In `ab`, what B is held to depends on A."""
    candidates = [each.model_dump_json() for each in (job.candidates[0], job.candidates[candidate])]
    return f"{job.case_hash} {candidates} {job.settings.accept_checks}"
