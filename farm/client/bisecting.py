"""Finds the commits that made cases slower or broken.

Every comparison is of a commit with one of its ancestors. So the search follows one line of commits, and enters a
merged branch only from its merge: a branch that forked before a speed-up is slower without having done anything.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from farm.client.commit_comparer import CommitComparer, Effort
from farm.client.farm import Farm
from farm.client.running import Listener
from farm.engine.git import Repository, short
from farm.engine.revisions import Revision
from farm.model.errors import FarmError, InputError
from farm.model.request import Prepared
from farm.verdicts.bisection import (
    Bisection,
    CaseOnAdapter,
    Culprit,
    Mark,
    Observation,
    SkippedCommit,
    is_settled,
    mark,
)
from farm.verdicts.comparison import VERDICTS
from farm.workers.child import Child

# Multiples of the budget, tried in turn while a comparison is not settled.
_BUDGETS = (1, 3, 9)

Observations = Mapping[CaseOnAdapter, Observation]


class _Bracket(NamedTuple):
    """Places on a line: the last known to be good, the first known to be bad, and those passed over."""

    good: int
    bad: int
    skipped: frozenset[int]
    # The cases that it holds for, as they are at `bad`.
    observations: Observations

    def next_place(self) -> int | None:
        """The middle of the longest untried stretch, which also gets away from a run of commits that do not load."""
        tried = sorted({self.good, self.bad, *(each for each in self.skipped if self.good < each < self.bad)})
        start, end = max(pairwise(tried), key=lambda gap: gap[1] - gap[0])
        return (start + end) // 2 if end - start > 1 else None


def fork_point(good: Revision, bad: Revision) -> str:
    """Where the search starts: GOOD itself if it is an ancestor of BAD."""
    repository = good.repository
    if good.commit == bad.commit:
        raise InputError(f"{good.name} and {bad.name} are the same commit")
    if not (fork := repository.common_ancestor(good.commit, bad.commit)):
        raise InputError(f"{good.name} and {bad.name} have no ancestor in common{repository.depth_advice()}")
    if fork == bad.commit:
        raise InputError(f"{bad.name} is an ancestor of {good.name}; give the older, good commit first")
    return fork


def bisect(farm: Farm, good: Revision, bad: Revision, ends: Prepared, listener: Listener, child: Child) -> Bisection:
    """`ends` is the `ab` of GOOD and BAD."""
    fork = fork_point(good, bad)
    comparer = CommitComparer(farm, good, ends, listener, child)
    search = _Search(good.repository, comparer, ends.submission.jobs[0].settings.min_effect, listener)
    observations = search.survey(good.commit, bad.commit)
    warnings = _left_out(ends, observations)
    if all(observation.verdict == "missing" for observation in observations.values()):
        raise FarmError("\n  ".join(["no case has a usable result at both commits:", *warnings]))
    symptoms = {subject: observation for subject, observation in observations.items() if observation.is_worse}
    if fork != good.commit:
        since_fork = search.marked(fork, bad.commit, symptoms)["bad"]
        warnings += [
            f"{_named(subject)} is worse at {bad.name} than at {good.name}, but is not known to be worse"
            f" than at {short(fork)}, where they fork; it may be {good.name} that changed"
            for subject in symptoms
            if subject not in since_fork
        ]
        symptoms = dict(since_fork)
    found = list(search.culprits(fork, bad.commit, symptoms))
    places = {commit: place for place, commit in enumerate(good.repository.between(fork, bad.commit))}
    found.sort(key=lambda each: (places.get(each.suspects[0], 0), each.first_bad is None, VERDICTS.index(each.verdict)))
    lone = ["missing" for job in ends.submission.jobs if job.only]
    worst = min([*(observation.verdict for observation in observations.values()), *lone], key=VERDICTS.index)
    earliest = found[0].model_dump(include={"verdict", "first_bad", "suspects"}) if found else {"verdict": worst}
    skipped = [SkippedCommit(commit=commit, reason=reason) for commit, reason in search.skipped.items()]
    return Bisection(
        good=good.commit,
        bad=bad.commit,
        culprits=found,
        skipped=skipped,
        steps=comparer.steps,
        warnings=warnings,
        **earliest,
    )


class _Search:
    def __init__(self, repository: Repository, comparer: CommitComparer, min_effect: float, listener: Listener) -> None:
        self.skipped: dict[str, str] = {}
        self._repository = repository
        self._comparer = comparer
        self._min_effect = min_effect
        self._listener = listener

    def survey(self, good: str, bad: str) -> Observations:
        first = self._comparer.survey(good, bad, Effort(_BUDGETS[0], self._min_effect))
        return first | self._settled(good, bad, [each for each in first if first[each].ratio], {}, self._min_effect)

    def culprits(self, good: str, bad: str, symptoms: Observations) -> Iterator[Culprit]:
        """`symptoms` are the cases that are worse at `bad` than at its ancestor `good`."""
        line = self._repository.line(good, bad)
        for bracket in self._narrowed(line, symptoms):
            before, after = line[bracket.good], line[bracket.bad]
            yield from self._blamed(good, before, after, bracket.observations, adjacent=bracket.bad - bracket.good == 1)
            # A slowdown may come in several steps.
            slowed = {each: symptoms[each] for each in bracket.observations if symptoms[each].verdict == "slower"}
            if further := self.marked(after, bad, slowed)["bad"]:
                yield from self.culprits(after, bad, further)

    def marked(self, base: str, commit: str, symptoms: Observations) -> Mapping[Mark, Observations]:
        observations = self._settled(base, commit, symptoms, symptoms, self._min_effect)
        marks: dict[Mark, dict[CaseOnAdapter, Observation]] = {"good": {}, "bad": {}, "skip": {}}
        for subject, observation in observations.items():
            marks[mark(observation, symptoms[subject])][subject] = observation
        return marks

    def _narrowed(self, line: list[str], symptoms: Observations) -> Iterator[_Bracket]:
        """Cases share their runs until they part ways."""
        waiting = [_Bracket(0, len(line) - 1, frozenset(), symptoms)]
        while waiting:
            if not (bracket := waiting.pop()).observations:
                continue
            if (place := bracket.next_place()) is None:
                yield bracket
                continue
            marks = self.marked(line[0], line[place], {each: symptoms[each] for each in bracket.observations})
            if why := next((each.reason or each.verdict for each in marks["skip"].values()), None):
                self.skipped.setdefault(line[place], why)
                self._listener.tell(f"Passing over {short(line[place])}: {why.splitlines()[0]}")
            good, skipped = ({each: bracket.observations[each] for each in marks[name]} for name in ("good", "skip"))
            waiting += [
                bracket._replace(good=place, observations=good),
                bracket._replace(skipped=bracket.skipped | {place}, observations=skipped),
                bracket._replace(bad=place, observations=marks["bad"]),
            ]

    def _blamed(
        self, good: str, before: str, after: str, observations: Observations, *, adjacent: bool
    ) -> Iterator[Culprit]:
        """A slowdown against `good` has to show again between `before` and `after` themselves."""
        slowed = {
            subject: observation for subject, observation in observations.items() if observation.verdict == "slower"
        }
        confirmed = dict(observations)
        # At half the minimum effect, or a change of just that size would be confirmed only half of the time.
        for subject, own in self._settled(before, after, slowed, slowed, self._min_effect / 2).items():
            if own.verdict == "slower" and own.interval and own.interval[1] >= 1 + self._min_effect:
                confirmed[subject] = own
            else:
                why = f"{short(after)} is not clearly slower than {short(before)}, so the slowdown may be gradual"
                observation = confirmed.pop(subject)._replace(reason=f"{why}; lower --min-effect or raise --budget")
                yield _culprit(subject, observation, self._repository.between(good, after), certain=False)
        if adjacent:
            yield from self._in_merged_branches(before, after, confirmed)
        else:
            suspects = self._repository.between(before, after)
            yield from (
                _culprit(subject, observation, suspects, certain=False) for subject, observation in confirmed.items()
            )

    def _in_merged_branches(self, before: str, commit: str, symptoms: Observations) -> Iterator[Culprit]:
        """The commit itself is to blame only if no branch that it merges brought the symptom along."""
        left, doubtful = dict(symptoms), set[CaseOnAdapter]()
        for tip in self._repository.parents(commit):
            if tip == before:
                continue
            if not (fork := self._repository.common_ancestor(before, tip)):
                doubtful.update(left)
                continue
            marks = self.marked(fork, tip, left)
            doubtful.update(marks["skip"])
            left = {subject: observation for subject, observation in left.items() if subject not in marks["bad"]}
            yield from self.culprits(fork, tip, marks["bad"])
        for subject, observation in left.items():
            suspects = self._repository.between(before, commit) if subject in doubtful else [commit]
            yield _culprit(subject, observation, suspects, certain=subject not in doubtful)

    def _settled(
        self, base: str, commit: str, subjects: Collection[CaseOnAdapter], symptoms: Observations, min_effect: float
    ) -> dict[CaseOnAdapter, Observation]:
        observations: dict[CaseOnAdapter, Observation] = {}
        for budget in _BUDGETS:
            latest = self._comparer.read(base, commit, subjects, Effort(budget, min_effect))
            subjects = [
                subject
                for subject, observation in latest.items()
                if not is_settled(observation, observations.get(subject), symptoms.get(subject), min_effect)
            ]
            observations |= latest
        return observations


def _culprit(subject: CaseOnAdapter, observation: Observation, suspects: list[str], *, certain: bool) -> Culprit:
    evidence = {name: value for name, value in observation._asdict().items() if name != "status"}
    return Culprit(**subject._asdict(), **evidence, first_bad=suspects[0] if certain else None, suspects=suspects)


def _left_out(ends: Prepared, observations: Observations) -> list[str]:
    lone = {(job.op, job.case): "GOOD" if job.only == "a" else "BAD" for job in ends.submission.jobs if job.only}
    return [
        *(f"{op} {case} is left out: only {side} has it" for (op, case), side in lone.items()),
        *(
            f"{_named(subject)} is left out as {observation.verdict}: {observation.reason}"
            for subject, observation in observations.items()
            if observation.verdict in ("missing", "unclear")
        ),
    ]


def _named(subject: CaseOnAdapter) -> str:
    return f"{subject.op} {subject.case} on {subject.adapter}"
