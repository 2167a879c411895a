"""A verdict on each adapter as a whole.

A case's own verdict excuses whatever its roof shares, so it cannot see a driver that makes everything slower.
"""

import math
import statistics
from collections.abc import Sequence

from farm.analysis.comparison import VERDICTS, AdapterComparison
from farm.analysis.noise import Noise, log_ratio
from farm.analysis.pairing import Pair
from farm.bench.evidence import Estimate, Variance, significant
from farm.model.adapter import Adapter


def judge_adapters(pairs: Sequence[Pair], noise: Noise, min_effect: float) -> list[AdapterComparison]:
    """Worst first. The adapters are one family of tests, as the cases are another."""
    adapters: dict[str, Adapter] = {}
    changes: dict[str, list[tuple[Pair, float]]] = {}
    for pair in pairs:
        if pair.new_results:
            adapters[pair.new.adapter.id] = pair.new.adapter
            if (change := _change(pair)) is not None:
                changes.setdefault(pair.new.adapter.id, []).append((pair, change))
    estimates = {name: _estimate(own, noise) for name, own in changes.items()}
    passed = dict(zip(estimates, significant([each.p_value for each in estimates.values()]), strict=True))
    verdicts = [
        AdapterComparison(adapter=each, verdict="missing") for name, each in adapters.items() if name not in passed
    ]
    for name, estimate in estimates.items():
        low, high = estimate.interval()
        verdicts.append(
            AdapterComparison(
                adapter=adapters[name],
                verdict=estimate.verdict(min_effect, passed[name]),
                ratio=math.exp(estimate.change),
                interval=(math.exp(low), math.exp(high)),
                cases=len(changes[name]),
            )
        )
    return sorted(verdicts, key=lambda each: (VERDICTS.index(each.verdict), -(each.ratio or 0), each.adapter.id))


def _change(pair: Pair) -> float | None:
    """The mean change of a case and its roof. The time of another kernel says nothing about the adapter."""
    if pair.ruling and pair.ruling.verdict != "same":
        return None
    base, new = pair.base, pair.new
    changes = []
    # One source and configuration may be rendered otherwise for another driver.
    alike = (base.source_hash, base.variant, base.tunables) == (new.source_hash, new.variant, new.tunables)
    if alike or base.kernel_hash == new.kernel_hash:
        changes.append(log_ratio(base.median_us, new.median_us))
    if base.roof_us and new.roof_us and base.traffic_bytes == new.traffic_bytes:
        changes.append(log_ratio(base.roof_us, new.roof_us))
    return statistics.fmean(changes) if changes else None


def _estimate(changes: Sequence[tuple[Pair, float]], noise: Noise) -> Estimate:
    values = [change for _, change in changes]
    mean, first = statistics.fmean(values), changes[0][0]
    before, after = noise.of_whole_run(first.base.adapter), noise.of_whole_run(first.new.adapter)
    whole = Variance(before.value + after.value, min(before.freedom, after.freedom))
    if len(values) == 1:
        scatter = Variance(noise.of(first.base).value, noise.of(first.base).freedom)
    else:
        # Cases that moved by very different amounts are no evidence about the adapter as a whole.
        scatter = Variance(statistics.variance(values, mean) / len(values), len(values) - 1)
    return Estimate(mean, Variance.total(whole, scatter))
