"""Each adapter's noise between runs. Rounds of one job share a process and its buffers, so they understate it."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from farm.bench.evidence import Variance
from farm.model.adapter import Adapter
from farm.model.result import Result
from farm.store.repeats import Repeats

# The deviation of one run's time that is assumed until repeats outweigh it, and how many repeats it is worth.
_PRIOR = {"hardware": 0.015, "software": 0.12}
_PRIOR_WEIGHT = 4
# Times come in ticks, so a few repeats can agree exactly by luck.
_FLOOR = 0.003
# How many of a case's own repeats its adapter's noise is worth.
_ADAPTER_WEIGHT = 4
# Cases differ in noise, so however well the adapter's is known, a case's tails are those of Student's t.
_ADAPTER_FREEDOM = 12
# A wild run counts as this many deviations, so that it does not blind the comparisons after it.
_CLIP = 3
_MAD_TO_DEVIATION = 1.4826
# Fewer unchanged cases in a pair of runs say nothing about their spread.
_MIN_UNCHANGED = 4


class Noise:
    """Pools stored repeats with the cases that did not change between the two sides being compared."""

    def __init__(
        self, adapters: Iterable[Adapter], repeats: Repeats, unchanged: Iterable[tuple[Result, Result]] = ()
    ) -> None:
        self._prior = {adapter.id: _prior(adapter) for adapter in adapters}
        self._of_adapter: dict[str, list[Variance]] = defaultdict(list)
        self._of_case: dict[tuple[str, str, str], list[Variance]] = defaultdict(list)
        for series, times in repeats.items():
            if len(times) > 1 and series.adapter in self._prior:
                spread = _spread([math.log(time) for time in times], self._prior[series.adapter])
                self._of_adapter[series.adapter].append(spread)
                self._of_case[series.adapter, series.op, series.case].append(spread)
        pairs_by_adapter: dict[str, list[tuple[Result, Result]]] = defaultdict(list)
        for base, new in unchanged:
            pairs_by_adapter[new.adapter.id].append((base, new))
        for adapter, pairs in pairs_by_adapter.items():
            if len(pairs) >= _MIN_UNCHANGED:
                self._of_adapter[adapter].append(_between(pairs, self._prior[adapter]))
        self._pooled = {
            adapter: _pool([Variance(prior**2, _PRIOR_WEIGHT), *self._of_adapter[adapter]])
            for adapter, prior in self._prior.items()
        }
        self._evidence = {adapter: sum(each.freedom for each in self._of_adapter[adapter]) for adapter in self._prior}

    def of(self, result: Result) -> Variance:
        """The variance of the logarithm of this result's time, from one run to the next."""
        own = self._of_case.get((result.adapter.id, result.op, result.case), [])
        value = _pool([Variance(self._pooled[result.adapter.id], _ADAPTER_WEIGHT), *own])
        return Variance(max(value, _FLOOR**2), _ADAPTER_FREEDOM + sum(each.freedom for each in own))

    def is_measured(self, adapter: Adapter) -> bool:
        """Whether measurements outweigh the assumption."""
        return self._evidence[adapter.id] >= _PRIOR_WEIGHT


def noise_along(times: Sequence[float], adapter: Adapter) -> Variance:
    """The noise in a history that may hold real steps: from the changes between neighbours, less the largest."""
    changes = sorted((log_ratio(before, after) for before, after in pairwise(times)), key=abs)[:-1]
    parts = [Variance(_prior(adapter) ** 2, _PRIOR_WEIGHT)]
    if len(changes) > 1:
        spread = _spread(changes, _prior(adapter) * math.sqrt(2))
        parts.append(Variance(spread.value / 2, spread.freedom))
    # Neighbouring changes share a run, so each is worth about two thirds of a degree of freedom.
    return Variance(max(_pool(parts), _FLOOR**2), _ADAPTER_FREEDOM + len(changes) * 2 / 3)


def roof_change(base: Result, new: Result) -> float:
    """The change in the machine's own speed. Between two drivers or cards, the roof may really differ."""
    known = base.roof_us and new.roof_us and base.adapter.id == new.adapter.id
    return log_ratio(base.roof_us, new.roof_us) if known else 0.0


def log_ratio(base: float | None, new: float | None) -> float:
    assert base and new
    return math.log(new / base)


def _prior(adapter: Adapter) -> float:
    return _PRIOR["software" if adapter.software else "hardware"]


def _between(pairs: Sequence[tuple[Result, Result]], prior: float) -> Variance:
    """Cases scatter about their common change, and the roofs show how far the whole run moved."""
    scatter = _spread([log_ratio(base.median_us, new.median_us) for base, new in pairs], prior * math.sqrt(2))
    moved = statistics.median(roof_change(base, new) for base, new in pairs)
    return Variance((scatter.value + moved**2) / 2, scatter.freedom)


def _spread(values: Sequence[float], prior: float) -> Variance:
    centre = statistics.median(values)
    reach = _CLIP * max(prior, _MAD_TO_DEVIATION * statistics.median([abs(value - centre) for value in values]))
    clipped = [min(reach, max(-reach, value - centre)) for value in values]
    mean = sum(clipped) / len(clipped)
    return Variance(sum((value - mean) ** 2 for value in clipped) / (len(values) - 1), len(values) - 1)


def _pool(parts: Sequence[Variance]) -> float:
    return sum(part.value * part.freedom for part in parts) / sum(part.freedom for part in parts)
