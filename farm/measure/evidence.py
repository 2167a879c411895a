"""How much a measured change can be trusted. Changes are natural logarithms of new time over base time."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from scipy.special import stdtr, stdtrit  # scipy.stats would add a second to every command.

from farm.model.adapter import AdapterKind

TimingVerdict = Literal["faster", "slower", "same", "unclear"]

# The chance that a comparison of unchanged code raises any alarm, however many cases it has.
FALSE_ALARM_RATE = 0.01
# Each end of the interval is a one-sided 95% bound, which is what a test of equivalence asks for.
CONFIDENCE = 0.90
# Fewer rounds say nothing about their own spread.
MIN_ROUNDS = 3
# Interleaving cancels the machine's moods, and shared placements where the buffers lie, but not where the code does.
_PLACEMENT_NOISE = {"hardware": 0.003, "software": 0.015}
# For results whose buffers stayed in one place, each side in its own.
_FIXED_PLACEMENT_NOISE = 0.01
_PLACEMENT_FREEDOM = 30
_TRIMMED_SHARE = 0.2


class Variance(NamedTuple):
    """An estimated variance, and the degrees of freedom behind it."""

    value: float
    freedom: float

    @classmethod
    def total(cls, *parts: "Variance") -> Self:
        """The variance of a sum of independent errors, by Welch and Satterthwaite."""
        value = sum(part.value for part in parts)
        return cls(value, value**2 / sum(part.value**2 / part.freedom for part in parts))


class Estimate(NamedTuple):
    change: float
    variance: Variance
    # The part of the change that the machine's own state may account for.
    excused: float = 0.0

    @property
    def net_change(self) -> float:
        return math.copysign(max(0.0, abs(self.change) - self.excused), self.change)

    @property
    def p_value(self) -> float:
        """The chance of so large a net change, in either direction, if nothing changed."""
        return 2 * float(stdtr(self.variance.freedom, -abs(self.net_change) / math.sqrt(self.variance.value)))

    def interval(self, confidence: float = CONFIDENCE) -> tuple[float, float]:
        reach = float(stdtrit(self.variance.freedom, (1 + confidence) / 2)) * math.sqrt(self.variance.value)
        return self.change - reach, self.change + reach

    def verdict(self, min_effect: float, significant: bool, confidence: float = CONFIDENCE) -> TimingVerdict:
        threshold = math.log1p(min_effect)
        if significant and abs(self.net_change) >= threshold:
            return "slower" if self.change > 0 else "faster"
        low, high = self.interval(confidence)
        return "same" if -threshold < low and high < threshold else "unclear"


def significant(p_values: Sequence[float]) -> list[bool]:
    """Which of a family of tests pass, by Holm's method."""
    passed = [False] * len(p_values)
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] * (len(p_values) - place) > FALSE_ALARM_RATE:
            break
        passed[index] = True
    return passed


def median_variance(rounds: Sequence[float]) -> Variance:
    """Of the logarithm of the rounds' median, from their order statistics (McKean and Schrader)."""
    ordered, z = sorted(rounds), 1.96
    outside = max(0, round((len(ordered) + 1) / 2 - z * math.sqrt(len(ordered)) / 2) - 1)
    return Variance((math.log(ordered[-1 - outside] / ordered[outside]) / (2 * z)) ** 2, max(1, len(ordered) - 1))


def paired_estimate(base: Sequence[float], new: Sequence[float], kind: AdapterKind, moved: bool = True) -> Estimate:
    """From rounds taken in turn. `moved` says that they ran in several placements."""
    change, sampling = paired_change(base, new)
    placement = max(_PLACEMENT_NOISE[kind], 0 if moved else _FIXED_PLACEMENT_NOISE)
    return Estimate(change, Variance.total(sampling, Variance(placement**2, _PLACEMENT_FREEDOM)))


def paired_change(base: Sequence[float], new: Sequence[float]) -> tuple[float, Variance]:
    """The trimmed mean of each pair's change (Tukey and McLaughlin), and the error that more rounds would shrink."""
    changes = sorted(math.log(after / before) for before, after in zip(base, new, strict=True))
    count = len(changes)
    cut = int(count * _TRIMMED_SHARE)
    kept = changes[cut : count - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    centre = sum(winsorized) / count
    squares = sum((change - centre) ** 2 for change in winsorized)
    return sum(kept) / len(kept), Variance(squares / (len(kept) * (len(kept) - 1)), len(kept) - 1)
