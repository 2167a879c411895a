"""What a sweep's runs mean: which cases to measure again, which findings to open and which to close."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from farm.analysis.compare import compare_with_baselines
from farm.analysis.comparison import Comparison
from farm.analysis.differences import INCOMPARABLE
from farm.model.result import Result
from farm.model.schedule import Finding
from farm.store.baselines import accept_baselines
from farm.store.database import Store
from farm.store.results import load_results
from farm.store.runs import unfinished_cases

Key = tuple[str, str, str]


class Outcome(NamedTuple):
    """One case on one adapter, against its baseline."""

    comparison: Comparison
    # What it would be if it were confirmed.
    finding: Finding | None
    verified: bool


def key_of(item: Finding | Comparison | Result) -> Key:
    return item.adapter.id, item.op, item.case


def outcomes_of(store: Store, run: str) -> dict[Key, Outcome]:
    """Cases with a configuration still to run are left out, unless they are wrong already."""
    results = load_results(store, run)
    wrong = {key_of(result): result.reason for result in results if result.status == "wrong"}
    verified = {key_of(result) for result in results if result.status == "ok"}
    unfinished = unfinished_cases(store, run) - wrong.keys()
    return {
        key: Outcome(comparison, _finding(comparison, wrong.get(key)), key in verified)
        for comparison in compare_with_baselines(store, run)
        if (key := key_of(comparison)) not in unfinished
    }


def suspects(outcomes: Mapping[Key, Outcome], held: Iterable[Finding]) -> list[Finding]:
    """New slowdowns and failures. A wrong output needs no second look: a race may well pass the next time."""
    kinds = {key_of(finding): finding.kind for finding in held}
    found = (outcome.finding for outcome in outcomes.values() if outcome.finding)
    return [finding for finding in found if finding.kind not in ("wrong", kinds.get(key_of(finding)))]


def settle(
    first: Mapping[Key, Outcome], second: Mapping[Key, Outcome], held: Iterable[Finding]
) -> tuple[list[Finding], list[Finding]]:
    """The findings that are open after a sweep and its confirmation, and those of them that are news."""
    before = {key_of(finding): finding for finding in held}
    after = dict(before)
    for key, outcome in first.items():
        old, found = before.get(key), outcome.finding
        again = second[key].finding if key in second else None
        if found and (found.kind == "wrong" or (old and old.kind == found.kind)):
            after[key] = found
        elif again and (again.kind == "wrong" or (found and found.kind == again.kind)):
            after[key] = again
        elif old and _is_over(old, outcome):
            del after[key]
    news = [finding for key, finding in after.items() if key not in before or before[key].kind != finding.kind]
    return list(after.values()), sorted(news, key=lambda each: (each.kind != "wrong", -(each.ratio or math.inf)))


def start_baselines(store: Store, run: str, outcomes: Mapping[Key, Outcome]) -> None:
    """A case with no baseline that it can be compared with gets this run's result as one."""
    wanted = {
        key
        for key, (comparison, finding, _) in outcomes.items()
        if not finding and (comparison.base_us is None or any(d.what in INCOMPARABLE for d in comparison.differences))
    }
    if wanted:
        accept_baselines(store, run, lambda result: key_of(result) in wanted, "first sweep")


def _finding(comparison: Comparison, wrong: str | None) -> Finding | None:
    op, case, adapter = comparison.op, comparison.case, comparison.adapter
    if wrong:
        return Finding(kind="wrong", op=op, case=case, adapter=adapter, reason=wrong)
    if comparison.verdict == "broken":
        return Finding(kind="failed", op=op, case=case, adapter=adapter, reason=comparison.reason)
    if comparison.verdict == "slower":
        return Finding(kind="slower", op=op, case=case, adapter=adapter, ratio=comparison.ratio)
    return None


def _is_over(finding: Finding, outcome: Outcome) -> bool:
    comparison = outcome.comparison
    if finding.ratio is None:
        return outcome.verified and comparison.verdict != "broken"
    # A noisy adapter may never say `same`, so `unclear` will do once most of the slowdown has gone.
    recovered = comparison.ratio is not None and comparison.ratio < math.sqrt(finding.ratio)
    return comparison.verdict in ("same", "faster") or recovered
