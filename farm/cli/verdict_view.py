"""Prints verdicts and rankings."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from farm.cli.terminal import out, print_json, printable, table, warn
from farm.model.errors import InputError
from farm.reports.markdown import comparisons_markdown, notice_markdown, ranking_markdown
from farm.reports.text import (
    Grid,
    cliff_grid,
    comparison_grid,
    lost_notice,
    model_grid,
    notices,
    ranking_basis,
    ranking_grid,
    remedies,
    shared_differences,
    tally,
)
from farm.verdicts.comparison import Verdicts
from farm.verdicts.ranking import Ranking

Form = Literal["table", "markdown", "json"]

_STYLES = {"broken": "bold red", "slower": "red", "unclear": "yellow", "fixed": "green", "faster": "green"}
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
        return
    if form == "markdown":
        print(printable(comparisons_markdown(comparisons)))
        return
    adapters = {each.adapter.id for each in comparisons}
    for line in [*(adapters if len(adapters) == 1 else []), *shared_differences(comparisons)]:
        _say(line)
    hidden = [name for name in _QUIET_VERDICTS if sum(each.verdict == name for each in comparisons) > _QUIET_ROWS]
    if shown := [each for each in comparisons if each.verdict not in hidden]:
        show_grid(comparison_grid(shown, with_adapter=len(adapters) > 1))
    for line in remedies(comparisons):
        _say(line)
    for line in notices(comparisons):
        _say(line, "bold")
    _say(tally(comparisons) + (f" (--json lists the {' and '.join(hidden)} ones)" if hidden else ""), "bold")


def show_lost(cases: Sequence[tuple[str, str]], form: Form) -> None:
    if cases and form == "markdown":
        print(printable(f"\n{notice_markdown(lost_notice(cases))}"))
    elif cases and form == "table":
        _say(lost_notice(cases), "bold")


def show_ranking(ranking: Ranking, runs: Sequence[str], form: Form) -> None:
    if form == "json":
        print_json({"runs": runs, **ranking.model_dump(mode="json")})
    elif form == "markdown":
        print(printable(ranking_markdown(ranking)))
    else:
        show_grid(ranking_grid(ranking))
        _say(ranking_basis(ranking))
        for grid in (model_grid(ranking), cliff_grid(ranking)):
            if grid.rows:
                out.print()
                show_grid(grid)
        warn(ranking.warnings)


def show_grid(grid: Grid) -> None:
    listing = table(*(heading.lower() for heading in grid.headings), numeric=tuple(map(str.lower, grid.numeric)))
    for row in grid.rows:
        listing.add_row(*map(printable, row), style=_STYLES.get(row[0]))
    out.print(listing)


def _say(text: str, style: str | None = None) -> None:
    out.print(printable(text), style=style, soft_wrap=True)
