"""A comparison: one case on one adapter, before and after."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from farm.model.adapter import Adapter
from farm.model.base import Model
from farm.verdicts.differences import Difference

# Worst first.
Verdict = Literal["broken", "slower", "unclear", "missing", "fixed", "faster", "same"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str | None = None
    advice: str | None = None


class Comparison(Model):
    op: str
    case: str
    # The new side's adapter; the base's if the case has no new result.
    adapter: Adapter
    verdict: Verdict
    # New time over base time, and its 90% interval.
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    # Whether the ratio is from rounds that were taken in turn. It can then differ from that of the two times.
    paired: bool = False
    base_us: float | None = None
    new_us: float | None = None
    # Why, for anything but a plain timing verdict, and what would settle an `unclear` one.
    reason: str | None = None
    advice: str | None = None
    differences: list[Difference]
    roof_drifted: bool = False
    # In an `ab` run: in what B's checks differ from A's.
    changed_checks: list[str] = []
    # For a model that is not covered whole: how many of its nodes the times are of.
    partial: str | None = None


class AdapterComparison(Model):
    """One adapter as a whole: the geometric mean over its cases and their roofs."""

    adapter: Adapter
    verdict: Verdict
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    cases: int = 0
    # The same mean over the half of the cases that take longest.
    longer_half_ratio: float | None = None


class Verdicts(list[Comparison]):
    """A comparison for each case and adapter, worst first. `adapters` has one for each adapter as a whole."""

    def __init__(self, cases: Iterable[Comparison], adapters: Iterable[AdapterComparison]) -> None:
        super().__init__(cases)
        self.adapters = list(adapters)

    @property
    def changed_adapters(self) -> list[AdapterComparison]:
        return [each for each in self.adapters if each.verdict in ("slower", "faster")]


def worst_first(comparisons: Iterable[Comparison]) -> list[Comparison]:
    return sorted(comparisons, key=lambda each: (VERDICTS.index(each.verdict), -(each.ratio or math.inf)))
