"""Chooses what `tune` tries next where it cannot try everything."""

import math
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from farm.model.base import Tunables
from farm.model.job import Candidate, Job
from farm.model.result import Trial

# A variant this much slower than the best is not climbed from.
_CONTENDING = 1.5
# After so many draws in a row that were all tried before, the space is taken to be spent.
_PATIENCE = 2000

_Choice = tuple[str, Tunables]


def further_candidates(job: Job, trials: Sequence[Trial]) -> Iterator[Candidate]:
    """Until the budget ends. The caller adds each one's trial to `trials` before it asks for the next."""
    if not job.search:
        return
    deadline, space, rng = time.monotonic() + job.search.budget_s, job.search.space, random.Random(job.case_hash)
    tried = {_key((each.variant, each.tunables)) for each in trials}
    for choice in _choices(trials, space, rng):
        if time.monotonic() > deadline:
            return
        if _key(choice) not in tried:
            tried.add(_key(choice))
            yield job.candidates[0].model_copy(update={"variant": choice[0], "tunables": choice[1]})


def _choices(trials: Sequence[Trial], space: Mapping[str, Sequence[Any]], rng: random.Random) -> Iterator[_Choice]:
    """Climbs, and leaps from where no single tunable leads further. Some of them were tried before."""
    while True:
        before = len(trials)
        yield from _climb(trials, space)
        for _ in range(_PATIENCE):
            if len(trials) > before:
                break
            yield _leap(trials, space, rng)
        else:
            return


def _climb(trials: Sequence[Trial], space: Mapping[str, Sequence[Any]]) -> Iterator[_Choice]:
    """Each tunable in turn takes all its values, beside the best that are known of the others."""
    for name, values in space.items():
        for best in _leaders(trials):
            yield from ((best.variant, {**best.tunables, name: value}) for value in values)


def _leap(trials: Sequence[Trial], space: Mapping[str, Sequence[Any]], rng: random.Random) -> _Choice:
    """Some tunables pay only together, and a variant may refuse its defaults but not other values."""
    start = rng.choice(_leaders(trials) or trials) if rng.random() < 0.75 else rng.choice(trials)
    changed = rng.sample(sorted(space), min(len(space), rng.choice([2, 2, 3, len(space)])))
    return start.variant, {**start.tunables, **{name: rng.choice(space[name]) for name in changed}}


def _leaders(trials: Sequence[Trial]) -> list[Trial]:
    timed = sorted((each for each in trials if each.median_us), key=lambda each: each.median_us or math.inf)
    leaders: dict[str, Trial] = {}
    for each in timed:
        if (each.median_us or 0) <= _CONTENDING * (timed[0].median_us or 0):
            leaders.setdefault(each.variant, each)
    return list(leaders.values())


def _key(choice: _Choice) -> str:
    return repr((choice[0], sorted(choice[1].items())))
