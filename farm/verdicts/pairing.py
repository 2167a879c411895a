"""Lines up two sets of results case by case, and settles the verdicts that need no statistics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from farm.measure.evidence import MIN_ROUNDS
from farm.model.result import FAILED, Result, precedence
from farm.verdicts.comparison import Ruling
from farm.verdicts.differences import INCOMPARABLE, Difference, configuration, differences
from farm.verdicts.matching import match_adapters, same_lineage


@dataclass(frozen=True)
class Pair:
    """Every configuration of one case on each side. One side may be empty."""

    base_results: Sequence[Result]
    new_results: Sequence[Result]

    @cached_property
    def base(self) -> Result:
        return _working(self.base_results)

    @cached_property
    def new(self) -> Result:
        return _working(self.new_results)

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.base, self.new) if self.base_results and self.new_results else []

    @cached_property
    def ruling(self) -> Ruling | None:
        """None where it is for the times to decide."""
        if failure := self._new_failure():
            which = f" with {configuration(failure)}" if len(self.new_results) > 1 else ""
            return Ruling("broken", f"{failure.status}{which}: {failure.reason}")
        if not self.new_results or not self.base_results:
            return Ruling("missing", f"only in the {'new' if self.new_results else 'base'} results")
        base, new = self.base, self.new
        if new.status in FAILED:
            return Ruling("missing", f"fails on both sides; {new.status}: {new.reason}")
        if new.status == "skipped" and base.status == "ok" and same_lineage(base.adapter, new.adapter):
            return Ruling("broken", f"ran before, and is now refused: {new.reason}")
        if new.status == "skipped":
            return Ruling("missing", f"skipped: {new.reason}")
        if base.status in FAILED:
            return Ruling("fixed", f"was {base.status}: {base.reason}")
        if base.status == "skipped":
            return Ruling("missing", f"the base was skipped: {base.reason}")
        if base.median_us is None or new.median_us is None:
            return Ruling("unclear", "right, but not timed", "measure both sides without --check-only")
        if base.measured_at == new.measured_at and base == new:
            return Ruling("same", "one and the same measurement")
        if unlike := [each.what for each in self.differences if each.what in INCOMPARABLE]:
            return Ruling("unclear", f"not the same {' or '.join(unlike)}", "measure the base again in the same way")
        if min(len(base.round_us), len(new.round_us)) < MIN_ROUNDS:
            return Ruling("unclear", f"fewer than {MIN_ROUNDS} rounds", "raise --budget")
        return None

    @property
    def ruling_on_failures(self) -> Ruling | None:
        """For a timed pair with a failing configuration on either side. Only a slowdown outranks it."""
        if (new := min(self.new_results, key=precedence)).status in FAILED:
            return Ruling("missing", f"fails on both sides with {configuration(new)}; {new.status}: {new.reason}")
        right = [result.tunables for result in self.new_results if result.status == "ok"]
        old = next((old for old in self.base_results if old.status in FAILED and old.tunables in right), None)
        return Ruling("fixed", f"one configuration was {old.status}: {old.reason}") if old else None

    def _new_failure(self) -> Result | None:
        def known(failure: Result) -> bool:
            # A wrong output is news even where the base crashed.
            alike = {"wrong"} if failure.status == "wrong" else FAILED
            return any(old.status in alike and old.tunables == failure.tunables for old in self.base_results)

        fresh = [result for result in self.new_results if result.status in FAILED and not known(result)]
        return min(fresh, key=precedence, default=None)


def _working(results: Sequence[Result]) -> Result:
    """The headline of the configurations that work, so that a known failure in another hides no slowdown."""
    return min([result for result in results if result.status == "ok"] or results, key=precedence)


def pair_up(base: Sequence[Result], new: Sequence[Result]) -> list[Pair]:
    matches = match_adapters((result.adapter for result in base), (result.adapter for result in new))
    before = by_case(base)
    pairs = [
        Pair(before.pop((matches.get(adapter, ""), op, case), []), results)
        for (adapter, op, case), results in by_case(new).items()
    ]
    return pairs + [Pair(results, []) for results in before.values()]


def by_case(results: Iterable[Result]) -> dict[tuple[str, str, str], list[Result]]:
    """By adapter id, operator and case."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result.adapter.id, result.op, result.case), []).append(result)
    return groups
