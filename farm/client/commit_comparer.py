"""Sets two commits side by side on a Farm, for a bisection."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from farm.client.farm import Farm
from farm.client.messages import CompareQuery
from farm.client.running import Listener, carry_out
from farm.engine.commit_sources import CommitSources
from farm.engine.git import short
from farm.engine.revisions import Revision
from farm.model.errors import FarmError, InputError
from farm.model.job import Job, Settings
from farm.model.request import Prepared
from farm.model.result import Result, headlines
from farm.reports.text import tally
from farm.verdicts.bisection import BisectionStep, CaseOnAdapter, Observation
from farm.verdicts.comparison import Comparison
from farm.verdicts.pairing import by_case
from farm.workers.child import Child

# These end the worker, and so stand against both sides.
_FATAL = ("crashed", "timeout")
_MAX_BUDGET_S, _MAX_TIMEOUT_S = 3600, 86400


class Effort(NamedTuple):
    # A multiple of the user's budget.
    budget: int
    min_effect: float


class CommitComparer:
    """Every comparison has the cases and tunables of `ends`, the `ab` of the two ends. Only the kernels vary."""

    def __init__(self, farm: Farm, kernels: Revision, ends: Prepared, listener: Listener, child: Child) -> None:
        self.steps: list[BisectionStep] = []
        self._farm = farm
        self._ends = ends
        self._listener = listener
        self._jobs = [job for job in ends.submission.jobs if not job.only]
        self._settings = ends.submission.jobs[0].settings
        self._ops = sorted({job.op for job in self._jobs})
        self._sources = CommitSources(kernels, self._ops, self._settings.timeout_s, child)
        # By the hashes of the two sources, which several commits may share.
        self._observations: dict[tuple[str, str, CaseOnAdapter, Effort], Observation] = {}

    def survey(self, base: str, commit: str, effort: Effort) -> dict[CaseOnAdapter, Observation]:
        """All the cases, on all the adapters that the user chose."""
        for op in self._ops:
            for each in (base, commit):
                if isinstance(why := self._sources.find(each, op), str):
                    raise InputError(f"{why}\nBoth ends must load: choose other ones, or other operators with --op")
        if not self._jobs:
            raise InputError("the two commits have no operator in common")
        return self._measure(base, commit, self._jobs, None, effort)

    def read(
        self, base: str, commit: str, subjects: Collection[CaseOnAdapter], effort: Effort
    ) -> dict[CaseOnAdapter, Observation]:
        """Kernels that do not load, are the base's own or were compared before cost no run."""
        observations = {each: known for each in subjects if (known := self._known(base, commit, each, effort))}
        if wanted := [each for each in subjects if each not in observations]:
            observations |= self._measure_only(base, commit, wanted, effort)
        return observations

    def _known(self, base: str, commit: str, subject: CaseOnAdapter, effort: Effort) -> Observation | None:
        old, new = (self._sources.find(each, subject.op) for each in (base, commit))
        if isinstance(old, str) or isinstance(new, str):
            return Observation("missing", reason=new if isinstance(new, str) else str(old))
        if old.hash == new.hash:
            return Observation("same", "ok", 1.0, (1.0, 1.0))
        return self._observations.get((old.hash, new.hash, subject, effort))

    def _measure_only(
        self, base: str, commit: str, subjects: Collection[CaseOnAdapter], effort: Effort
    ) -> dict[CaseOnAdapter, Observation]:
        cases = {(each.op, each.case) for each in subjects}
        jobs = [job for job in self._jobs if (job.op, job.case) in cases]
        measured = self._measure(base, commit, jobs, {each.adapter for each in subjects}, effort)
        return {each: measured[each] for each in subjects}

    def _measure(
        self, base: str, commit: str, jobs: Sequence[Job], adapters: Collection[str] | None, effort: Effort
    ) -> dict[CaseOnAdapter, Observation]:
        run = carry_out(self._farm, self._prepared(base, commit, jobs, adapters, effort), self._listener)
        if run.state != "done":
            raise FarmError(f"run {run.run} is {run.state}, so the bisection cannot go on")
        comparisons = self._farm.compare(CompareQuery(run=run.run, min_effect=effort.min_effect)).comparisons
        self.steps.append(
            BisectionStep(base=base, commit=commit, run=run.run, budget_s=self._stretched(effort).budget_s)
        )
        longer = f" with {effort.budget} times the budget" if effort.budget > 1 else ""
        self._listener.tell(f"{short(commit)} against {short(base)}{longer}: {tally(comparisons)}")
        results = by_case(self._farm.results(run.run))
        observations = {}
        for comparison in comparisons:
            subject = CaseOnAdapter(comparison.adapter.id, comparison.op, comparison.case)
            observations[subject] = _observation(comparison, results[subject])
        if base != commit:
            observations |= self._fatal_to_the_commit(base, observations, effort)
        for subject, observation in observations.items():
            # An error's reason names its own commit.
            if observation.status != "error":
                old, new = (self._sources.loaded(each, subject.op) for each in (base, commit))
                self._observations[old.hash, new.hash, subject, effort] = observation
        return observations

    def _fatal_to_the_commit(
        self, base: str, observations: Mapping[CaseOnAdapter, Observation], effort: Effort
    ) -> dict[CaseOnAdapter, Observation]:
        """A crash or a hang is the commit's if the base runs without it."""
        fatal = [
            each
            for each, observation in observations.items()
            if observation.verdict == "missing" and observation.status in _FATAL
        ]
        if not fatal:
            return {}
        alone = self._measure_only(base, base, fatal, effort)
        return {each: observations[each]._replace(verdict="broken") for each in fatal if alone[each].status == "ok"}

    def _prepared(
        self, base: str, commit: str, jobs: Sequence[Job], adapters: Collection[str] | None, effort: Effort
    ) -> Prepared:
        blobs: dict[str, bytes] = {}
        moved, settings = [], self._stretched(effort)
        for job in jobs:
            sources = [self._sources.loaded(each, job.op) for each in (base, commit)]
            blobs |= {job.case_hash: self._ends.blobs[job.case_hash], **{each.hash: each.blob for each in sources}}
            candidates = tuple(
                candidate.model_copy(update={"source_hash": source.hash, "folder": source.folder})
                for candidate, source in zip(job.candidates, sources, strict=True)
            )
            moved.append(job.model_copy(update={"candidates": candidates, "settings": settings, "redefined": False}))
        chosen = {"adapters": [f"id={name}" for name in sorted(adapters)], "runtimes": []} if adapters else {}
        return Prepared(self._ends.submission.model_copy(update={"jobs": moved, "commit": commit, **chosen}), blobs, [])

    def _stretched(self, effort: Effort) -> Settings:
        budget_s = min(self._settings.budget_s * effort.budget, _MAX_BUDGET_S)
        timeout_s = min(self._settings.timeout_s + budget_s - self._settings.budget_s, _MAX_TIMEOUT_S)
        changed = {"budget_s": budget_s, "timeout_s": timeout_s, "min_effect": effort.min_effect}
        return self._settings.model_copy(update=changed)


def _observation(comparison: Comparison, results: Sequence[Result]) -> Observation:
    [new] = headlines(result for result in results if result.side == "b")
    a, b = ([(each.kernel_hash, each.status) for each in results if each.side == side] for side in "ab")
    if comparison.verdict in ("slower", "faster", "unclear") and a == b:
        # The very same programs differ only by chance.
        return Observation("same", new.status, 1.0, (1.0, 1.0))
    reason = f"{new.status}: {new.reason}" if new.status in _FATAL else comparison.reason
    evidence = comparison.model_dump(include={"ratio", "interval", "changed_checks", "paired"})
    return Observation(comparison.verdict, new.status, reason=reason, **evidence)
