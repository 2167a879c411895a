"""From pairs of results to verdicts."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from farm.measure.evidence import MIN_ROUNDS, Estimate, Variance, median_variance, paired_estimate, significant
from farm.model.base import Tunables
from farm.model.errors import InputError
from farm.verdicts.comparison import Comparison, Ruling, worst_first
from farm.verdicts.drift import roof_drift, roof_drifted
from farm.verdicts.noise import Noise, log_ratio, roof_change
from farm.verdicts.pairing import Pair


class Evidence(NamedTuple):
    estimate: Estimate
    # What keeps the interval widest, and what would narrow it.
    doubt: Ruling
    # How far the machine's speed may have hidden a change.
    masked: float = 0.0
    paired: bool = False


def separate_evidence(pair: Pair, noise: Noise) -> Evidence:
    """For two sides that were measured at different times."""
    base, new = pair.base, pair.new
    change, machine = log_ratio(base.median_us, new.median_us), roof_change(base, new)
    within = [median_variance(base.round_us), median_variance(new.round_us)]
    before, after = noise.of(base), noise.of(new)
    # On one adapter, both sides' noise is one estimate, not two independent ones.
    shared = base.adapter.id == new.adapter.id
    between = Variance(before.value + after.value, before.freedom) if shared else Variance.total(before, after)
    drift = math.log1p(max(roof_drift(base), roof_drift(new)))
    excused = max(drift, abs(machine) if machine * change > 0 else 0.0)
    estimate = Estimate(change, Variance.total(between, *within), excused)

    # `ab` can set two kernels side by side, but not two drivers.
    interleave = ", or use `farm ab`" if shared else ""
    spread = f"±{math.sqrt(between.value / 2):.1%}"
    if max(drift, abs(machine)) ** 2 > estimate.variance.value:
        moved = f"drifted by {math.expm1(drift):.0%}" if drift > abs(machine) else f"moved {math.expm1(machine):+.0%}"
        doubt = Ruling("unclear", f"roof {moved}", "measure on a quiet machine" + interleave)
    elif sum(part.value for part in within) > between.value:
        doubt = Ruling("unclear", "rounds scatter", "raise --budget")
    elif noise.is_measured(base.adapter) and noise.is_measured(new.adapter):
        doubt = Ruling("unclear", f"runs differ by {spread}", "measure on a quiet machine" + interleave)
    else:
        doubt = Ruling("unclear", f"noise assumed {spread}", "repeat a run, so that noise is measured" + interleave)
    return Evidence(estimate, doubt, abs(machine) if pair.differences else 0.0)


def interleaved_evidence(pair: Pair, noise: Noise) -> Evidence:
    """For the two sides of an `ab` run, where the rounds of each configuration are paired."""
    doubt = Ruling("unclear", "the budget ended", "raise --budget")
    first, second = _paired(pair, pair.base.tunables), _paired(pair, pair.new.tunables)
    if first and pair.base.tunables == pair.new.tunables:
        return Evidence(first, doubt, paired=True)
    separate = separate_evidence(pair, noise).estimate
    if first and second:
        # The change from best to best lies between the changes at each side's best configuration.
        gap = Variance(((first.change - second.change) / 2) ** 2, first.variance.freedom)
        bracket = Estimate((first.change + second.change) / 2, Variance.total(first.variance, second.variance, gap))
        if bracket.variance.value < separate.variance.value:
            return Evidence(bracket, doubt, paired=True)
    return Evidence(separate, Ruling("unclear", "best in different configurations", "pin the case's tunables"))


def _paired(pair: Pair, tunables: Tunables) -> Estimate | None:
    a, b = (
        next((result for result in side if result.tunables == tunables), None)
        for side in (pair.base_results, pair.new_results)
    )
    if a is None or b is None or not len(a.round_us) == len(b.round_us) >= MIN_ROUNDS:
        return None
    return paired_estimate(a.round_us, b.round_us, b.adapter.kind, moved=b.placements > 1)


def judge(pairs: Sequence[Pair], weigh: Callable[[Pair], Evidence], min_effect: float) -> list[Comparison]:
    """Worst first. The timed pairs are one family, so that more cases do not mean more false alarms."""
    if not 0 < min_effect < 1:
        raise InputError(f"the minimum effect is a fraction between 0 and 1, such as 0.05, not {min_effect}")
    comparisons = [
        _comparison(pair, pair.ruling, ratio=1.0 if pair.ruling.verdict == "same" else None)
        for pair in pairs
        if pair.ruling
    ]
    timed = [(pair, weigh(pair)) for pair in pairs if not pair.ruling]
    passes = significant([evidence.estimate.p_value for _, evidence in timed])
    for (pair, evidence), passed in zip(timed, passes, strict=True):
        estimate = evidence.estimate
        ruling = _timing_ruling(evidence, passed, min_effect)
        if ruling.verdict != "slower":
            ruling = pair.ruling_on_failures or ruling
        interval = tuple(map(math.exp, estimate.interval()))
        ratio = math.exp(estimate.change)
        comparisons.append(_comparison(pair, ruling, ratio=ratio, interval=interval, paired=evidence.paired))
    return worst_first(comparisons)


def _timing_ruling(evidence: Evidence, passed: bool, min_effect: float) -> Ruling:
    verdict = evidence.estimate.verdict(min_effect, passed)
    if verdict == "same" and evidence.masked > math.log1p(min_effect):
        return evidence.doubt
    if verdict != "unclear":
        return Ruling(verdict)
    return Ruling(verdict, f"real, but near {min_effect * 100:g}%", "lower --min-effect") if passed else evidence.doubt


def _comparison(pair: Pair, ruling: Ruling, **timing: Any) -> Comparison:
    base = pair.base if pair.base_results else None
    new = pair.new if pair.new_results else None
    sides = [side for side in (base, new) if side]
    return Comparison(
        op=sides[-1].op,
        case=sides[-1].case,
        adapter=sides[-1].adapter,
        base_us=base.median_us if base else None,
        new_us=new.median_us if new else None,
        differences=pair.differences,
        changed_checks=list(dict.fromkeys(name for result in pair.new_results for name in result.changed_checks)),
        partial=next((side.model.extent for side in sides[::-1] if side.model and not side.model.whole), None),
        roof_drifted=any(map(roof_drifted, sides)),
        **ruling._asdict(),
        **timing,
    )
