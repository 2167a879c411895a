"""Each adapter's noise between runs. Rounds of one job share a process and a moment, so they understate it."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from farm.measure.evidence import Variance
from farm.model.adapter import Adapter
from farm.model.result import Result
from farm.store.repeats import Repeats, Series

# The deviation of one run's time that is assumed until repeats outweigh it, and how many repeats it is worth.
_PRIOR = {"hardware": 0.015, "software": 0.12}
_PRIOR_WEIGHT = 4
# On hardware, half of that is where the buffers lie, which rounds in several placements show by themselves.
_PRIOR_WITH_PLACEMENTS = 0.008
# The same for the part that all the cases of a run share.
_WHOLE_RUN_PRIOR = {"hardware": 0.01, "software": 0.07}
# Times come in ticks, so a few repeats can agree exactly by luck.
_FLOOR = 0.003
# How many of a case's own repeats its adapter's noise is worth.
_ADAPTER_WEIGHT = 4
# Cases differ in noise, so however well the adapter's is known, a case's tails are those of Student's t.
_ADAPTER_FREEDOM = 12
# A change is a step to another level, and no noise, when it is this many deviations of the smaller ones and this large.
_STEP_DEVIATIONS = 3
_SMALLEST_STEP = 0.05
# But times that hardly ever stay on a level have none, and their changes are noise up to this size.
_LARGEST_WOBBLE = 0.25
# Fewer unchanged cases in a pair of runs say nothing about their spread.
_MIN_UNCHANGED = 4

# A series' change between two neighbouring runs, by those runs.
_Changes = Mapping[tuple[str, str], float]


class Noise:
    """Pools stored repeats with the cases that did not change between the two sides being compared.

    A real slowdown must not pass for noise, or it would hide itself on the next night. So noise is read from the
    changes between neighbouring runs, and those that are steps are left out.
    """

    def __init__(
        self, results: Iterable[Result], repeats: Repeats, unchanged: Iterable[tuple[Result, Result]] = ()
    ) -> None:
        changes: dict[str, dict[Series, _Changes]] = defaultdict(dict)
        for series, times in repeats.items():
            changes[series.adapter][series] = {(a, b): log_ratio(times[a], times[b]) for a, b in pairwise(times)}
        pairs: dict[str, list[tuple[Result, Result]]] = defaultdict(list)
        for base, new in unchanged:
            pairs[new.adapter.id].append((base, new))
        timed = [result for result in results if result.median_us]
        unmoved = {result.adapter.id for result in timed if result.placements == 1}
        self._of = {
            name: _AdapterNoise(adapter, _prior(adapter, name not in unmoved), changes[name], pairs[name])
            for name, adapter in {result.adapter.id: result.adapter for result in timed}.items()
        }

    def of(self, result: Result) -> Variance:
        """The variance of the logarithm of this result's time, from one run to the next."""
        adapter = self._of[result.adapter.id]
        own = adapter.of_case.get((result.op, result.case), [])
        value = _pool([Variance(adapter.pooled, _ADAPTER_WEIGHT), *own])
        return Variance(max(value, _FLOOR**2), _ADAPTER_FREEDOM + sum(each.freedom for each in own))

    def of_whole_run(self, adapter: Adapter) -> Variance:
        """The part of it that a run's cases share, which no number of cases averages out."""
        return self._of[adapter.id].whole_run

    def is_measured(self, adapter: Adapter) -> bool:
        """Whether measurements outweigh the assumption."""
        return self._of[adapter.id].evidence >= _PRIOR_WEIGHT


class _AdapterNoise:
    def __init__(
        self,
        adapter: Adapter,
        prior: Variance,
        changes: Mapping[Series, _Changes],
        unchanged: Sequence[tuple[Result, Result]],
    ) -> None:
        by_runs: dict[tuple[str, str], list[float]] = defaultdict(list)
        for own in changes.values():
            for runs, change in own.items():
                by_runs[runs].append(change)
        shifts = {runs: statistics.median(own) for runs, own in by_runs.items()}
        shared = Variance(_WHOLE_RUN_PRIOR[adapter.kind] ** 2, _PRIOR_WEIGHT)
        parts = _variance_of(_without_steps(shifts.values(), shared))
        freedom = _ADAPTER_FREEDOM + sum(part.freedom for part in parts)
        self.whole_run = Variance(max(_pool([shared, *parts]), _FLOOR**2), freedom)

        # When the whole adapter stepped, its cases did so by all sorts of amounts, which would pass for scatter.
        level = set(_without_steps(shifts.values(), prior))
        steady = {series: [own[runs] for runs in own if shifts[runs] in level] for series, own in changes.items()}
        usual = set(_without_steps((change for own in steady.values() for change in own), prior))
        parts = [part for own in steady.values() for part in _variance_of([each for each in own if each in usual])]
        parts += _between(unchanged, prior)
        self.pooled = _pool([prior, *parts])
        self.evidence = sum(part.freedom for part in parts)
        self.of_case: dict[tuple[str, str], list[Variance]] = defaultdict(list)
        for series, kept in steady.items():
            own_noise = _without_steps(kept, Variance(self.pooled, _ADAPTER_WEIGHT))
            self.of_case[series.op, series.case] += _variance_of(own_noise)


def noise_along(times: Sequence[float], adapter: Adapter) -> Variance:
    """The noise in a history that may hold real steps, however small: its largest change is left out too."""
    changes = sorted((log_ratio(before, after) for before, after in pairwise(times)), key=abs)[:-1]
    parts = _variance_of(_without_steps(changes, _prior(adapter)))
    value = _pool([_prior(adapter), *parts])
    return Variance(max(value, _FLOOR**2), _ADAPTER_FREEDOM + sum(part.freedom for part in parts))


def roof_change(base: Result, new: Result) -> float:
    """The change in the machine's own speed. Between two drivers or cards, the roof may really differ."""
    known = base.has_roof_like(new) and base.adapter.id == new.adapter.id
    return log_ratio(base.roof_us, new.roof_us) if known else 0.0


def log_ratio(base: float | None, new: float | None) -> float:
    assert base and new
    return math.log(new / base)


def _prior(adapter: Adapter, placements: bool = False) -> Variance:
    deviation = _PRIOR_WITH_PLACEMENTS if placements and not adapter.software else _PRIOR[adapter.kind]
    return Variance(deviation**2, _PRIOR_WEIGHT)


def _between(pairs: Sequence[tuple[Result, Result]], prior: Variance) -> list[Variance]:
    """Cases scatter about their common change, and the roofs show how far the whole run moved."""
    if len(pairs) < _MIN_UNCHANGED:
        return []
    changes = [log_ratio(base.median_us, new.median_us) for base, new in pairs]
    centre = statistics.median_low(changes)
    kept = _without_steps((change - centre for change in changes), prior)
    moved = statistics.median(roof_change(base, new) for base, new in pairs)
    mean = statistics.fmean(kept)
    freedom = max(1, len(kept) - 1)
    return [Variance((sum((each - mean) ** 2 for each in kept) / freedom + moved**2) / 2, freedom)]


def _without_steps(changes: Iterable[float], prior: Variance) -> list[float]:
    """From the smallest change up, until one is far beyond what the prior and the smaller ones lead one to expect."""
    ordered = sorted(changes, key=abs)
    # A change holds the noise of two runs.
    squares, weight = 2 * prior.value * prior.freedom, prior.freedom
    for count, change in enumerate(ordered):
        if abs(change) > max(_SMALLEST_STEP, _STEP_DEVIATIONS * math.sqrt(squares / weight)):
            moderate = [each for each in ordered[count:] if abs(each) < _LARGEST_WOBBLE]
            return ordered[:count] + (moderate if len(moderate) > max(2, 2 * count) else [])
        squares, weight = squares + change**2, weight + 1
    return ordered


def _variance_of(changes: Sequence[float]) -> list[Variance]:
    """Of one run, if there is any change. Neighbouring changes share a run, so each further one counts two thirds."""
    return (
        [Variance(sum(each**2 for each in changes) / len(changes) / 2, (1 + 2 * len(changes)) / 3)] if changes else []
    )


def _pool(parts: Sequence[Variance]) -> float:
    return sum(part.value * part.freedom for part in parts) / sum(part.freedom for part in parts)
