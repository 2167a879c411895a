"""Work to be done: jobs, and the submission that carries them."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from farm.model.base import Hash, Model, Tunables, content_hash
from farm.model.case import TunableSpace
from farm.model.limits import MAX_NAME_LENGTH, MAX_TAG_VALUE_LENGTH, MAX_TAGS

Kind = Literal["measure", "ab", "tune"]
Side = Literal["a", "b"]

MIN_EFFECT = 0.05


class Settings(Model):
    check_only: bool = False
    # Sampling stops when the median is known this closely, or when the budget is spent.
    precision: float = Field(default=0.01, gt=0, lt=1)
    budget_s: float = Field(default=0.5, gt=0, le=3600)
    # A job that takes longer is killed and recorded as `timeout`.
    timeout_s: float = Field(default=120, gt=0, le=86400)
    # The smallest change that an `ab` job tries to tell from no change.
    min_effect: float = Field(default=MIN_EFFECT, gt=0, lt=1)
    # Whether an `ab` job holds B to its own checks only, and not to A's too.
    accept_checks: bool = False


class Candidate(Model):
    """One way to run a case."""

    source_hash: Hash
    # The --kernels folder as the user wrote it, for error messages; None for a built-in operator.
    folder: str | None = None
    # None leaves the choice to the operator: its first variant that supports the case.
    variant: str | None = None
    tunables: Tunables = {}


class Search(Model):
    """For a `tune` job with too many candidates to list. Those that it lists are where the search starts."""

    space: TunableSpace
    budget_s: float = Field(gt=0, le=86400)

    def covers(self, other: "Search") -> bool:
        within = all({*values} <= {*self.space.get(name, ())} for name, values in other.space.items())
        return within and other.budget_s <= self.budget_s


class Job(Model):
    """One case on one adapter. The case and the kernels travel as blobs, named by their hashes."""

    kind: Kind = "measure"
    op: str
    case: str
    case_hash: Hash
    # `measure` has one candidate, `ab` has A then B, and `tune` has every one to try.
    candidates: tuple[Candidate, ...] = Field(min_length=1, fail_fast=True)
    settings: Settings = Settings()
    # The one side of an `ab` job whose operator or case the other side lacks. It has one candidate.
    only: Side | None = None
    # In an `ab` job: B's folder defines the case otherwise than A's does, or no longer has it.
    redefined: bool = False
    # For its results to pass on.
    warnings: tuple[str, ...] = Field(default=(), max_length=8, fail_fast=True)
    search: Search | None = None
    # Set for a whole model, whose case is a Network: a job for each of that network's cases.
    parts: tuple["Job", ...] | None = Field(default=None, fail_fast=True)

    @model_validator(mode="after")
    def _candidates_fit_kind(self) -> Self:
        if self.search and self.kind != "tune":
            raise ValueError(f"a job of kind {self.kind} has no search")
        if self.parts is not None and (self.kind == "tune" or any(each.parts is not None for each in self.parts)):
            raise ValueError("a whole model is neither tuned nor part of another")
        if any(each.sides != self.sides or each.kind != self.kind for each in self.parts or ()):
            raise ValueError("a model's parts must be of its own kind")
        if self.only and self.kind != "ab":
            raise ValueError(f"a job of kind {self.kind} has no sides")
        wanted = len(self.candidates) if self.kind == "tune" else len(self.sides)
        if len(self.candidates) != wanted:
            raise ValueError(f"a job of kind {self.kind} needs {wanted} candidate(s)")
        return self

    @property
    def sides(self) -> tuple[Side | None, ...]:
        """The side of each of its results."""
        return ("a", "b") if self.kind == "ab" and not self.only else (self.only,)

    @property
    def key(self) -> str:
        return content_hash(self.model_dump_json(exclude={"settings", "warnings"}).encode())

    @property
    def blobs(self) -> set[str]:
        own = {self.case_hash, *(candidate.source_hash for candidate in self.candidates)}
        return own.union(*(part.blobs for part in self.parts or ()))


def _tag_key(key: str) -> str:
    if not 0 < len(key) <= MAX_NAME_LENGTH or "=" in key or not key.isprintable():
        raise ValueError(f"a tag's key is 1 to {MAX_NAME_LENGTH} printable characters, without `=`")
    return key


Tags = Annotated[
    dict[Annotated[str, AfterValidator(_tag_key)], Annotated[str, Field(max_length=MAX_TAG_VALUE_LENGTH)]],
    Field(max_length=MAX_TAGS),
]


class Checkout(Model):
    """Where a run belongs in the history by commit."""

    # Tells one repository from another. A shallow clone does not know it.
    first_commit: str | None = Field(max_length=MAX_NAME_LENGTH)
    # The folder that holds the operators, from the repository's root, and those of them that ran.
    folder: str
    ops: list[str]
    # In seconds from 1970, by the committer's clock.
    committed_at: int
    # How many commits lead up to this one. It orders those of one second.
    depth: int = Field(ge=1)


class Origin(Model):
    """What tells one run from another."""

    # The user's words, or what was asked for, such as "suite all".
    title: str = ""
    tags: Tags = {}
    # The login name of whoever submitted it, as their machine gave it.
    user: str | None = Field(default=None, max_length=MAX_NAME_LENGTH)
    # The git commit of the kernels (in `ab`, of B), and whether their files differed from it.
    commit: str | None = Field(default=None, max_length=MAX_NAME_LENGTH)
    dirty: bool = False
    # Only where a user's kernels were measured just as they were committed.
    checkout: Checkout | None = None
    schedule: str | None = None


class Submission(Origin):
    """A matrix of jobs, before it meets the adapters."""

    jobs: list[Job] = Field(min_length=1, fail_fast=True)
    # Selectors as --adapter takes them; none means the default choice.
    adapters: list[str] = []
    # Only the adapters of these runtimes, each of which must have one.
    runtimes: list[str] = []
    shard: bool = False
    tuned: bool = False
    save_tensors: bool = False

    @cached_property
    def experiment(self) -> bool:
        """Whether this is a one-off whose numbers must stay out of dashboards and history."""
        special = self.tuned or any(job.kind != "measure" or job.candidates[0].folder for job in self.jobs)
        return special and self.schedule is None
