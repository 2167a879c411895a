"""Verdicts and rankings as Markdown, for a pull request."""

import re
from collections.abc import Iterable

from farm.model.printable import printable
from farm.reports.text import (
    PAIRED,
    Grid,
    adapter_names,
    cliff_grid,
    comparison_grid,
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

# GitHub refuses a comment of more than 65,536 characters.
_TABLE_CHARACTERS = 25_000


def comparisons_markdown(comparisons: Verdicts) -> str:
    names = adapter_names(comparisons)
    notable = [comparison for comparison in comparisons if comparison.verdict != "same"]
    same = [comparison for comparison in comparisons if comparison.verdict == "same"]
    where = f" on {_text(*names.values())}" if len(names) == 1 else ""
    blocks = [f"**{tally(comparisons)}**{where}", _list([*notices(comparisons), *shared_differences(comparisons)])]
    if notable:
        blocks.append(_table(comparison_grid(notable, comparisons)))
    blocks.append("\n".join(f"- {line}" for line in remedies(comparisons)))
    if any(comparison.paired for comparison in comparisons):
        blocks.append(PAIRED)
    if same:
        blocks += [
            f"<details><summary>{len(same)} same</summary>",
            _table(comparison_grid(same, comparisons)),
            "</details>",
        ]
    return "\n\n".join(filter(None, blocks))


def notice_markdown(notice: str) -> str:
    return f"**{_text(notice)}**"


def ranking_markdown(ranking: Ranking) -> str:
    blocks = [_table(ranking_grid(ranking)), ranking_basis(ranking), _list(ranking.warnings)]
    blocks += [_table(grid) for grid in (model_grid(ranking), cliff_grid(ranking)) if grid.rows]
    return "\n\n".join(filter(None, blocks))


def _table(grid: Grid) -> str:
    alignment = ["--:" if heading in grid.numeric else "---" for heading in grid.headings]
    lines, room = [_row(grid.headings), _row(alignment)], _TABLE_CHARACTERS
    for index, row in enumerate(grid.rows):
        lines.append(_row(map(_text, row)))
        room -= len(lines[-1])
        if room < 0:
            lines[-1] = f"\n…and {len(grid.rows) - index} more."
            break
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    """Shown as it is, on one line. An underscore inside a word is no markup, and stays readable."""
    one_line = printable(" ".join(text.split()))
    return re.sub(r"([\\`*\[\]<>|~&#@$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line)
