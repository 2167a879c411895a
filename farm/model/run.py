"""A run: one submission's jobs and results."""

import secrets
from datetime import UTC, datetime
from typing import Literal, Self

from farm.model.job import Kind, Origin, Submission
from farm.model.moments import Moment

# `incomplete` runs have jobs left and nobody working on them; they and `cancelled` ones can be resumed.
State = Literal["queued", "running", "done", "cancelled", "incomplete"]
UNFINISHED: tuple[State, ...] = ("queued", "running")


class Run(Origin):
    run: str
    kind: Kind = "measure"
    state: State = "queued"
    experiment: bool = False
    created_at: Moment
    finished_at: Moment | None = None

    @property
    def caveats(self) -> list[str]:
        """For whoever judges it."""
        return [] if self.state == "done" else [f"run {self.run} is {self.state}, so only its finished cases count"]

    @classmethod
    def of(cls, submission: Submission) -> Self:
        return cls(
            **submission.model_dump(include=set(Origin.model_fields)),
            run=secrets.token_hex(6),
            kind=submission.jobs[0].kind,
            experiment=submission.experiment,
            created_at=datetime.now(UTC),
        )
