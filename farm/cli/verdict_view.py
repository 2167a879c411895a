"""Prints verdicts and rankings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from farm.cli.table import Table
from farm.cli.terminal import WIDER_SHOWS_MORE, print_json, say, show_table, warn
from farm.model.errors import InputError
from farm.reports import text
from farm.reports.markdown import comparisons_markdown, notice_markdown, ranking_markdown
from farm.verdicts.comparison import Comparison, Verdicts
from farm.verdicts.ranking import Ranking

Form = Literal["table", "markdown", "json"]

VERDICT_STYLES = {"broken": "bold red", "slower": "red", "unclear": "yellow", "fixed": "green", "faster": "green"}
# Past this many rows, a verdict that is no finding is only counted.
_QUIET_ROWS = 100
_QUIET_VERDICTS = ("same", "missing", "unclear")


def chosen_form(markdown: bool, as_json: bool) -> Form:
    if markdown and as_json:
        raise InputError("choose --markdown or --json, not both")
    return "json" if as_json else "markdown" if markdown else "table"


def show_comparisons(comparisons: Verdicts, about: Mapping[str, Any], form: Form) -> None:
    """`about` names the runs in the JSON document."""
    if form == "json":
        cases = [each.model_dump(mode="json") for each in comparisons]
        wholes = [each.model_dump(mode="json") for each in comparisons.adapters]
        print_json({**about, "comparisons": cases, "adapters": wholes})
    elif form == "markdown":
        print(comparisons_markdown(comparisons))
    else:
        _show_for_people(comparisons)


def show_lost(cases: Sequence[tuple[str, str]], form: Form) -> None:
    if cases and form == "markdown":
        print(f"\n{notice_markdown(text.lost_notice(cases))}")
    elif cases and form == "table":
        say(text.lost_notice(cases), "bold")


def show_ranking(ranking: Ranking, runs: Sequence[str], form: Form) -> None:
    if form == "json":
        print_json({"runs": runs, **ranking.model_dump(mode="json")})
    elif form == "markdown":
        print(ranking_markdown(ranking))
    else:
        _show_grid(text.ranking_grid(ranking))
        say(text.ranking_basis(ranking))
        if ranking.models:
            say()
            _show_grid(text.model_grid(ranking))
        if ranking.cliffs:
            say()
            _show_grid(text.cliff_grid(ranking), section="adapter")
            say(text.CLIFF)
        warn(ranking.warnings)


def _show_for_people(comparisons: Verdicts) -> None:
    for line in text.shared_differences(comparisons):
        say(line)
    hidden = [name for name in _QUIET_VERDICTS if sum(each.verdict == name for each in comparisons) > _QUIET_ROWS]
    if shown := [each for each in comparisons if each.verdict not in hidden]:
        _show_rows(shown, text.adapter_names(comparisons))
    for line in text.remedies(comparisons):
        say(line)
    for line in text.notices(comparisons):
        say(line, "bold")
    say(text.tally(comparisons) + (f" (--json lists the {' and '.join(hidden)} ones)" if hidden else ""), "bold")


def _show_rows(comparisons: Sequence[Comparison], names: Mapping[str, str]) -> None:
    paired = any(each.paired for each in comparisons)
    notes = [text.notes_on(each, among_paired=paired) for each in comparisons]
    common = _common_notes(comparisons, notes)
    numbers = ("base", "new", "paired" if paired else "ratio", "interval")
    table = Table("verdict", "case", "adapter", *numbers, numeric=numbers, notes="notes", section="adapter")
    for each, all_notes in zip(comparisons, notes, strict=True):
        own = [note for note in all_notes if note not in common[each.verdict]]
        needed = [note for note in _needed_notes(each, paired) if note in own]
        cells = (each.verdict, f"{each.op} {each.case}", names[each.adapter.id], *text.figures(each))
        wordings = (own, [note for note in own if note in (each.reason, *needed)], needed)
        table.add(*cells, notes=list(map("; ".join, wordings)), style=VERDICT_STYLES.get(each.verdict))
    shortened = show_table(table)
    if paired:
        say(f"Times are in µs, and the interval is 90%. {text.PAIRED}", "dim")
    else:
        say("Times are in µs. The ratio is new over base, with its 90% interval.", "dim")
    if shortened:
        say(WIDER_SHOWS_MORE, "dim")
    for verdict, shared in common.items():
        if shared:
            say(f"Every {verdict} case: {'; '.join(shared)}.")


def _common_notes(comparisons: Sequence[Comparison], notes: Sequence[list[str]]) -> dict[str, list[str]]:
    """By verdict, those that several rows would all repeat."""
    by_verdict: dict[str, list[list[str]]] = defaultdict(list)
    for each, own in zip(comparisons, notes, strict=True):
        by_verdict[each.verdict].append(own)
    return {
        verdict: [note for note in first if others and all(note in own for own in others)]
        for verdict, (first, *others) in by_verdict.items()
    }


def _needed_notes(comparison: Comparison, paired: bool) -> list[str]:
    """Those that are worth a line of their own. Where a ratio is only unclear, the advice below stands for them."""
    if comparison.interval and comparison.verdict in ("same", "unclear"):
        return text.caveats_on(comparison, among_paired=paired)
    return text.notes_on(comparison, among_paired=paired)


def _show_grid(grid: text.Grid, section: str | None = None) -> None:
    table = Table(*map(str.lower, grid.headings), numeric=list(map(str.lower, grid.numeric)), section=section)
    for row in grid.rows:
        table.add(*row)
    show_table(table)
