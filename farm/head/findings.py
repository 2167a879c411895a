"""What a sweep's runs mean: which cases to measure again, which findings to open and which to close."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, get_args

from farm.model.result import Result, TimerName, headlines
from farm.model.schedule import Finding, FindingKind, gravest_first
from farm.store.baselines import accept_baselines
from farm.store.database import Store
from farm.store.findings import open_findings
from farm.store.guests import trust_in
from farm.store.results import load_results
from farm.store.runs import unfinished_cases
from farm.verdicts.compare import compare_with_baselines
from farm.verdicts.comparison import AdapterComparison, Comparison

# An adapter, an operator and a case. The last two are empty for the adapter as a whole.
Key = tuple[str, str, str]

# A slower adapter explains a case's slowdown up to this power of its own.
_EXPLAINED = 2


class Assessment(NamedTuple):
    """One case on one adapter, or the adapter as a whole, against the baselines."""

    comparison: Comparison | AdapterComparison
    # What it would be if it were confirmed.
    finding: Finding | None
    verified: bool


def key_of(item: Finding | Comparison | Result) -> Key:
    return item.adapter.id, item.op, item.case


def assessments_of(store: Store, run: str) -> dict[Key, Assessment]:
    """Cases with a configuration still to run are left out, unless they are wrong already."""
    standing = {key_of(result): result for result in headlines(load_results(store, run))}
    wrong = {key: result.reason for key, result in standing.items() if result.status == "wrong"}
    unfinished = unfinished_cases(store, run) - wrong.keys()
    verdicts = compare_with_baselines(store, run)
    assessments = {
        key: Assessment(comparison, _finding(comparison, wrong.get(key)), standing[key].status == "ok")
        for comparison in verdicts
        if (key := key_of(comparison)) not in unfinished
    }
    for whole in verdicts.adapters:
        finding = Finding(kind="slower", op="", case="", adapter=whole.adapter, ratio=whole.ratio)
        assessments[key_of(finding)] = Assessment(whole, finding if whole.verdict == "slower" else None, True)
    # A guest may have lost its trust since the sweep began.
    is_trusted = trust_in(store)
    return {key: assessment for key, assessment in assessments.items() if is_trusted(assessment.comparison.adapter)}


def suspects_among(assessments: Mapping[Key, Assessment], held: Iterable[Finding]) -> list[Finding]:
    """New slowdowns and failures. A wrong output needs no second look: a race may well pass the next time."""
    kinds = {key_of(finding): finding.kind for finding in held}
    found = (assessment.finding for assessment in assessments.values() if assessment.finding)
    return [each for each in found if each.kind != "wrong" and not _covers(kinds.get(key_of(each)), each.kind)]


def settle(
    first: Mapping[Key, Assessment], second: Mapping[Key, Assessment], held: Iterable[Finding]
) -> tuple[list[Finding], list[Finding]]:
    """The findings that are open after a sweep and its confirmation, and those of them that are news."""
    before = {key_of(finding): finding for finding in held}
    after = dict(before)
    for key, assessment in first.items():
        old, found = before.get(key), assessment.finding
        again = second[key].finding if key in second else None
        if found and (found.kind == "wrong" or (old and old.kind == found.kind)):
            after[key] = found
        elif found and old and _covers(old.kind, found.kind):
            continue
        elif again and (again.kind == "wrong" or (found and found.kind == again.kind)):
            after[key] = again
        elif old and _is_over(old, assessment):
            del after[key]
    news = [finding for key, finding in after.items() if key not in before or before[key].kind != finding.kind]
    news = [finding for finding in news if not _was_announced(finding, before, after)]
    return list(after.values()), gravest_first(news)


def start_baselines(store: Store, run: str, assessments: Mapping[Key, Assessment]) -> None:
    """A case that has no baseline gets this run's result as one. A night on a worse timer replaces none."""
    held = {key_of(finding) for finding in open_findings(store)}

    def needs_one(comparison: Comparison) -> bool:
        changes = {each.what: each for each in comparison.differences}
        timer, best_first = changes.get("timer"), get_args(TimerName)
        better_timer = timer is not None and best_first.index(timer.new) < best_first.index(timer.base)
        return (
            comparison.base_us is None
            or "case" in changes
            or ("coverage" in changes and key_of(comparison) not in held)
            or (better_timer and key_of(comparison) not in held)
        )

    wanted = {
        key
        for key, (comparison, finding, _) in assessments.items()
        if isinstance(comparison, Comparison) and not finding and needs_one(comparison)
    }
    if wanted:
        accept_baselines(store, run, lambda result: key_of(result) in wanted, "first sweep")


def _covers(held: FindingKind | None, found: FindingKind) -> bool:
    """Only a right output ends a wrong one; a crash or a refusal in between does not."""
    return held == found or (held, found) == ("wrong", "failed")


def _was_announced(finding: Finding, before: Mapping[Key, Finding], after: Mapping[Key, Finding]) -> bool:
    """While an adapter is known to be slower, its cases cross the line on one night or another. That is no news."""
    key = (finding.adapter.id, "", "")
    known = before[key].ratio if key in before and key in after else None
    return bool(known and finding.ratio and finding.ratio <= known**_EXPLAINED)


def _finding(comparison: Comparison, wrong: str | None) -> Finding | None:
    op, case, adapter = comparison.op, comparison.case, comparison.adapter
    if wrong:
        return Finding(kind="wrong", op=op, case=case, adapter=adapter, reason=wrong)
    if comparison.verdict == "broken":
        return Finding(kind="failed", op=op, case=case, adapter=adapter, reason=comparison.reason)
    if comparison.verdict == "slower":
        return Finding(kind="slower", op=op, case=case, adapter=adapter, ratio=comparison.ratio)
    return None


def _is_over(finding: Finding, assessment: Assessment) -> bool:
    comparison = assessment.comparison
    if finding.ratio is None:
        return assessment.verified and comparison.verdict != "broken"
    # A noisy adapter may never say `same`, so `unclear` will do once most of the slowdown has gone.
    recovered = comparison.ratio is not None and comparison.ratio < math.sqrt(finding.ratio)
    return comparison.verdict in ("same", "faster") or recovered
