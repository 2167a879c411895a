"""The cases of an `ab` run that A has and B no longer has."""

from pathlib import Path

from farm.cases.selection import offer_cases
from farm.model.case import Case
from farm.model.request import Prepared, Request
from farm.ops.folders import find_sources


def lost_cases(request: Request, prepared: Prepared, b: Path | None) -> list[tuple[str, str]]:
    """By operator and name. The results cannot tell, since both sides still run a case that B has dropped."""
    if request.models:
        return []
    jobs = [job for job in prepared.submission.jobs if job.only != "b"]
    lost = [job for job in jobs if job.only == "a"]
    if not request.paths and (shared := [job for job in jobs if not job.only]):
        kept = offer_cases(
            find_sources(b), (), request.suite, sorted({job.op for job in shared}), [b] if b else [], request.cases
        ).cases
        # A job may go by another name than its case does.
        names = {job.case_hash: Case.model_validate_json(prepared.blobs[job.case_hash]).name for job in shared}
        lost += [job for job in shared if (job.op, names[job.case_hash]) not in kept]
    return sorted({(job.op, job.case) for job in lost})
