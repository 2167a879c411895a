"""A run: one submission's jobs and results."""

import secrets
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import AwareDatetime

from farm.model.job import Kind, Origin, Submission

# `incomplete` runs have jobs left and nobody working on them; they and `cancelled` ones can be resumed.
State = Literal["queued", "running", "done", "cancelled", "incomplete"]


class Run(Origin):
    run: str
    kind: Kind = "measure"
    state: State = "queued"
    experiment: bool = False
    created_at: AwareDatetime
    finished_at: AwareDatetime | None = None

    @classmethod
    def of(cls, submission: Submission) -> Self:
        return cls(
            **submission.model_dump(include=set(Origin.model_fields)),
            run=secrets.token_hex(6),
            kind=submission.jobs[0].kind,
            experiment=submission.experiment,
            created_at=datetime.now(UTC),
        )
