"""A verdict on each adapter as a whole.

A case's own verdict excuses whatever its roof shares, so it cannot see a driver that makes everything slower.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from farm.measure.evidence import MIN_ROUNDS, Estimate, Variance, median_variance, significant
from farm.model.adapter import Adapter
from farm.verdicts.comparison import VERDICTS, AdapterComparison
from farm.verdicts.noise import Noise, log_ratio
from farm.verdicts.pairing import Pair

# A driver that slows the work leaves the cost of a launch, and so the shortest cases, as they were. The longer half
# of the cases is therefore tested too, with this share of the chance of a false alarm.
_LONGER_HALF_SHARE = 0.2
_MIN_HALF = 2

_ChangeByPair = Sequence[tuple[Pair, float]]


class _Time(NamedTuple):
    median_us: float | None
    rounds: Sequence[float]


class _Estimates(NamedTuple):
    whole: Estimate
    longer_half: Estimate | None

    @property
    def p_value(self) -> float:
        if self.longer_half is None:
            return self.whole.p_value
        agrees = self.longer_half.change * self.whole.change > 0
        half = self.longer_half.p_value if agrees else 1.0
        return min(self.whole.p_value / (1 - _LONGER_HALF_SHARE), half / _LONGER_HALF_SHARE)


def judge_adapters(pairs: Sequence[Pair], noise: Noise, min_effect: float) -> list[AdapterComparison]:
    """Worst first. The adapters are one family of tests, as the cases are another."""
    adapters: dict[str, Adapter] = {}
    changes: dict[str, list[tuple[Pair, float]]] = {}
    for pair in pairs:
        if pair.new_results:
            adapters[pair.new.adapter.id] = pair.new.adapter
            if (change := _change(pair)) is not None:
                changes.setdefault(pair.new.adapter.id, []).append((pair, change))
    estimates = {name: _estimates(own, noise) for name, own in changes.items()}
    passed = dict(zip(estimates, significant([each.p_value for each in estimates.values()]), strict=True))
    verdicts = [
        AdapterComparison(adapter=each, verdict="missing") for name, each in adapters.items() if name not in passed
    ]
    for name, (whole, longer_half) in estimates.items():
        low, high = whole.interval()
        verdicts.append(
            AdapterComparison(
                adapter=adapters[name],
                verdict=whole.verdict(min_effect, passed[name]),
                ratio=math.exp(whole.change),
                interval=(math.exp(low), math.exp(high)),
                cases=len(changes[name]),
                longer_half_ratio=math.exp(longer_half.change) if longer_half else None,
            )
        )
    return sorted(verdicts, key=lambda each: (VERDICTS.index(each.verdict), -(each.ratio or 0), each.adapter.id))


def _change(pair: Pair) -> float | None:
    """The mean change of a case and its roof."""
    changes = [log_ratio(base.median_us, new.median_us) for base, new in _comparable(pair)]
    return statistics.fmean(changes) if changes else None


def _comparable(pair: Pair) -> list[tuple[_Time, _Time]]:
    """The times that did the same work on both sides. That of another kernel says nothing about the adapter."""
    if pair.ruling and pair.ruling.verdict != "same":
        return []
    base, new = pair.base, pair.new
    times = []
    # One source and configuration may be rendered otherwise for another driver.
    alike = (base.source_hash, base.variant, base.tunables) == (new.source_hash, new.variant, new.tunables)
    if alike or base.kernel_hash == new.kernel_hash:
        times.append((_Time(base.median_us, base.round_us), _Time(new.median_us, new.round_us)))
    if base.has_roof_like(new):
        times.append((_Time(base.roof_us, base.roof_round_us), _Time(new.roof_us, new.roof_round_us)))
    return times


def _error_of_rounds(pair: Pair) -> list[Variance]:
    """What each median adds to the variance of `_change`."""
    times = _comparable(pair)
    errors = [median_variance(each.rounds) for both in times for each in both if len(each.rounds) >= MIN_ROUNDS]
    return [Variance(error.value / len(times) ** 2, error.freedom) for error in errors]


def _estimates(changes: _ChangeByPair, noise: Noise) -> _Estimates:
    # Sorting by one side alone would pick the cases in which that side was unlucky.
    by_length = sorted(changes, key=lambda each: (each[0].base.median_us or 0) * (each[0].new.median_us or 0))
    longer_half = by_length[len(by_length) // 2 :]
    return _Estimates(
        _estimate(changes, noise), _estimate(longer_half, noise) if len(longer_half) >= _MIN_HALF else None
    )


def _estimate(changes: _ChangeByPair, noise: Noise) -> Estimate:
    values = [change for _, change in changes]
    mean, first = statistics.fmean(values), changes[0][0]
    before, after = noise.of_whole_run(first.base.adapter), noise.of_whole_run(first.new.adapter)
    whole = Variance(before.value + after.value, min(before.freedom, after.freedom))
    if len(values) == 1:
        # With no other case to scatter about, only its own rounds show how steady the machine was.
        scatter = Variance.total(noise.of(first.base), *_error_of_rounds(first))
    else:
        # Cases that moved by very different amounts are no evidence about the adapter as a whole.
        scatter = Variance(statistics.variance(values, mean) / len(values), len(values) - 1)
    return Estimate(mean, Variance.total(whole, scatter))
