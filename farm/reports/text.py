"""Findings as plain text and rows of it, which the terminal and Markdown both show."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from farm.store.baselines import Baseline
from farm.verdicts.comparison import VERDICTS, Comparison, Verdicts
from farm.verdicts.history import History, HistoryStep
from farm.verdicts.ranking import Ranking

# These differ case by case, so they are noted beside the case. The others are said once.
_OF_THE_CASE = {"case": "case changed", "kernel": "kernel changed", "variant": None, "tunables": None}
_NAMED_CASES = 20


class Grid(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    # The headings of the columns that hold numbers.
    numeric: list[str]


def comparison_grid(comparisons: Sequence[Comparison], with_adapter: bool) -> Grid:
    numeric = ["Base µs", "New µs", "Ratio", "90% interval"]
    rows = [
        [each.verdict, f"{each.op} {each.case}", *[each.adapter.id] * with_adapter, *_figures(each), _notes(each)]
        for each in comparisons
    ]
    return Grid(["Verdict", "Case", *["Adapter"] * with_adapter, *numeric, "Notes"], rows, numeric)


def ranking_grid(ranking: Ranking) -> Grid:
    numeric = ["Time µs", "Over fastest", "Share of roof", "Timed", "Failed"]
    rows = [
        [
            each.name + " (software)" * each.software,
            microseconds(each.time_us),
            f"{each.relative_time:.2f}×" if each.relative_time else "",
            f"{each.roof_share:.0%}" if each.roof_share else "",
            f"{each.timed} of {ranking.cases}",
            str(each.failed),
        ]
        for each in ranking.standings
    ]
    return Grid([ranking.by.capitalize(), *numeric], rows, numeric)


def model_grid(ranking: Ranking) -> Grid:
    numeric = ["Total µs", "Over fastest"]
    rows = [
        [
            each.model,
            each.name,
            microseconds(each.total_us),
            f"{each.relative_time:.2f}×" if each.relative_time else "",
            "whole" if each.whole else f"only {each.covered}",
        ]
        for each in ranking.models
    ]
    return Grid(["Model", ranking.by.capitalize(), *numeric, "Covers"], rows, numeric)


def ranking_basis(ranking: Ranking) -> str:
    return f"Geometric means over the {ranking.shared_cases} of {ranking.cases} cases that every side timed."


def cliff_grid(ranking: Ranking) -> Grid:
    numeric = ["Share of roof", "On the others"]
    rows = [
        [f"{each.op} {each.case}", each.adapter, f"{each.roof_share:.1%}", f"{each.others_share:.0%}"]
        for each in ranking.cliffs
    ]
    return Grid(["Cliff", "Adapter", *numeric], rows, numeric)


def step_grid(histories: Sequence[History]) -> Grid:
    """Newest first."""
    steps = sorted(((step, each) for each in histories for step in each.steps), key=lambda pair: pair[0].measured_at)
    rows = [
        [
            step.verdict,
            f"{history.op} {history.case}",
            history.adapter.id,
            _since(step),
            f"{step.ratio:.2f}" if step.ratio else "",
            str(step.runs or ""),
            "; ".join(map(str, step.differences)) or "nothing that is recorded",
        ]
        for step, history in reversed(steps)
    ]
    return Grid(["Step", "Case", "Adapter", "Since", "Ratio", "Runs", "What changed"], rows, ["Ratio", "Runs"])


def commit_grid(history: History) -> Grid:
    """Oldest first."""
    rows = [
        [
            (point.commit or "")[:10],
            point.status,
            microseconds(point.median_us),
            ", ".join(step.verdict for step in history.steps if step.run == point.run),
            point.run,
        ]
        for point in history.points
    ]
    return Grid(["Commit", "Status", "Time µs", "Step", "Run"], rows, ["Time µs"])


def baseline_grid(baselines: Sequence[Baseline]) -> Grid:
    rows = [
        [
            f"{each.result.op} {each.result.case}",
            each.result.adapter.id,
            microseconds(each.result.median_us),
            each.run,
            f"{each.accepted_at.astimezone():%Y-%m-%d %H:%M}",
            each.note,
        ]
        for each in baselines
    ]
    return Grid(["Case", "Adapter", "Time µs", "Run", "Accepted", "Note"], rows, ["Time µs"])


def tally(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(comparison.verdict for comparison in comparisons)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict]) or "nothing to compare"


def shared_differences(comparisons: Sequence[Comparison]) -> list[str]:
    """Such as a driver or a version, each said once."""
    found = (each for comparison in comparisons for each in comparison.differences if each.what not in _OF_THE_CASE)
    return list(dict.fromkeys(map(str, found)))


def notices(verdicts: Verdicts) -> list[str]:
    """What no single row shows: adapters that changed as a whole, and checks that B changed."""
    lines = [
        f"{each.adapter.id} is {each.verdict} as a whole: {each.ratio:.2f} times the time"
        f" ({_interval(each.interval)}), over {each.cases} case(s) and their roofs"
        + (f"; {each.longer_half_ratio:.2f} times over the longer half." if each.longer_half_ratio else ".")
        for each in verdicts.changed_adapters
    ]
    changed = [each for each in verdicts if each.changed_checks]
    what = ", ".join(dict.fromkeys(name for each in changed for name in each.changed_checks))
    count = len({(each.op, each.case) for each in changed})
    return [*lines, f"B changes the checks of {count} case(s): {what}."] if changed else lines


def lost_notice(cases: Sequence[tuple[str, str]]) -> str:
    more = f" and {len(cases) - _NAMED_CASES} more" if len(cases) > _NAMED_CASES else ""
    return f"B has lost {len(cases)} case(s): {', '.join(map(' '.join, cases[:_NAMED_CASES]))}{more}."


def remedies(comparisons: Sequence[Comparison]) -> list[str]:
    counts = Counter(comparison.advice for comparison in comparisons if comparison.advice)
    return [f"To settle {count} unclear: {advice}." for advice, count in counts.most_common()]


def _since(step: HistoryStep) -> str:
    if step.commit and step.previous_commit:
        return f"{step.previous_commit[:10]}..{step.commit[:10]}"
    return f"{step.measured_at.astimezone():%Y-%m-%d %H:%M} {step.run}"


def _notes(comparison: Comparison) -> str:
    own = [_OF_THE_CASE[each.what] or str(each) for each in comparison.differences if each.what in _OF_THE_CASE]
    drifted = ["roof drifted"] if comparison.roof_drifted and "roof drifted" not in (comparison.reason or "") else []
    checks = [f"checks changed: {', '.join(comparison.changed_checks)}"] if comparison.changed_checks else []
    return "; ".join(
        filter(None, [comparison.reason, comparison.partial and f"only {comparison.partial}", *checks, *drifted, *own])
    )


def _figures(comparison: Comparison) -> list[str]:
    """The base time, the new time, the ratio and its interval."""
    ratio = f"{comparison.ratio:.3f}" if comparison.ratio else ""
    return [microseconds(comparison.base_us), microseconds(comparison.new_us), ratio, _interval(comparison.interval)]


def _interval(ends: tuple[float, float] | None) -> str:
    return "{:.2f}–{:.2f}".format(*ends) if ends else ""


def microseconds(time: float | None) -> str:
    """Three significant digits at least."""
    return f"{time:,.{max(0, 2 - math.floor(math.log10(time)))}f}" if time else ""
