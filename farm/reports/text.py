"""Findings as plain text and rows of it, which the terminal and Markdown both show."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from farm.model.names import short_names
from farm.verdicts.comparison import VERDICTS, Comparison, Verdicts

if TYPE_CHECKING:
    # It brings in SciPy, which showing a run has no use for.
    from farm.verdicts.ranking import Ranking

# These differ case by case, so they are noted beside the case. The others are said once.
_OF_THE_CASE = {"case": "case changed", "kernel": "kernel changed", "variant": None, "tunables": None}
_NAMED_CASES = 20
CLIFF = "A cliff is a case far from its roof on one adapter, but not on the rest."
PAIRED = "The ratio is paired: it is taken round by round, so it can differ from the new time over the base time."


class Grid(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    # The headings of the columns that hold numbers.
    numeric: list[str]


def adapter_names(comparisons: Sequence[Comparison]) -> dict[str, str]:
    return short_names(each.adapter for each in comparisons)


def figures(comparison: Comparison) -> list[str]:
    """The base time, the new time, the ratio and its interval."""
    ratio = f"{comparison.ratio:.3f}" if comparison.ratio else ""
    return [microseconds(comparison.base_us), microseconds(comparison.new_us), ratio, _interval(comparison.interval)]


def notes_on(comparison: Comparison, *, among_paired: bool) -> list[str]:
    own = [_OF_THE_CASE[each.what] or str(each) for each in comparison.differences if each.what in _OF_THE_CASE]
    drifted = ["roof drifted"] if comparison.roof_drifted and "roof drifted" not in (comparison.reason or "") else []
    reason = [comparison.reason] if comparison.reason else []
    return [*reason, *caveats_on(comparison, among_paired=among_paired), *drifted, *own]


def caveats_on(comparison: Comparison, *, among_paired: bool) -> list[str]:
    """The notes without which its figures would mislead."""
    caveats = [f"only {comparison.partial}"] if comparison.partial else []
    if among_paired and comparison.interval and not comparison.paired:
        caveats.append("not paired")
    if comparison.changed_checks:
        caveats.append(f"checks changed: {', '.join(comparison.changed_checks)}")
    return caveats


def comparison_grid(shown: Sequence[Comparison], everything: Sequence[Comparison]) -> Grid:
    names, paired = adapter_names(everything), any(each.paired for each in everything)
    several = len(names) > 1
    numeric = ["Base µs", "New µs", "Paired ratio" if paired else "Ratio", "90% interval"]
    rows = [
        [
            each.verdict,
            f"{each.op} {each.case}",
            *[names[each.adapter.id]] * several,
            *figures(each),
            "; ".join(notes_on(each, among_paired=paired)),
        ]
        for each in shown
    ]
    return Grid(["Verdict", "Case", *["Adapter"] * several, *numeric, "Notes"], rows, numeric)


def ranking_grid(ranking: Ranking) -> Grid:
    numeric = ["Time µs", "Over fastest", "Of roof", "Timed", "Failed"]
    rows = [
        [
            _short(each.name, ranking) + " (software)" * each.software + " (GPU and software)" * each.partly_software,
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
            _short(each.name, ranking),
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
    numeric = ["Of roof", "On the others"]
    rows = [
        [f"{each.op} {each.case}", _short(each.adapter, ranking), f"{each.roof_share:.1%}", f"{each.others_share:.0%}"]
        for each in ranking.cliffs
    ]
    return Grid(["Cliff", "Adapter", *numeric], rows, numeric)


def tally(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(comparison.verdict for comparison in comparisons)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict]) or "nothing to compare"


def shared_differences(comparisons: Sequence[Comparison]) -> list[str]:
    """Such as a driver or a version, each said once."""
    found = (each for comparison in comparisons for each in comparison.differences if each.what not in _OF_THE_CASE)
    return list(dict.fromkeys(map(str, found)))


def notices(verdicts: Verdicts) -> list[str]:
    """What no single row shows: adapters that changed as a whole, and checks that B changed."""
    names = adapter_names(verdicts)
    lines = [
        f"{names[each.adapter.id]} is {each.verdict} as a whole: {each.ratio:.2f} times the time"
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


def _short(name: str, ranking: Ranking) -> str:
    """A side's name is an adapter's id only in a ranking of adapters."""
    return ranking.adapter_names.get(name, name)


def _interval(ends: tuple[float, float] | None) -> str:
    return "{:.2f}–{:.2f}".format(*ends) if ends else ""


def microseconds(time: float | None) -> str:
    """Three significant digits at least."""
    return f"{time:,.{max(0, 2 - math.floor(math.log10(time)))}f}" if time else ""
