"""Shows whole models' totals."""

import math
from collections.abc import Sequence

from farm.cli.table import Table
from farm.cli.terminal import format_time, say, show_table, with_side
from farm.verdicts.totals import Total

_SHOWN = 5
_SHOWN_UNCOVERED = 10
MEANING = (
    "A total is unfused kernel time: every node's dispatches in the graph's order, on generated data."
    " It leaves out uploads, compiling and the runtime's own work."
)


def show_total(total: Total) -> None:
    style = "bold" if total.whole and total.status == "ok" else "bold yellow"
    say()
    say(f"{with_side(total.model, total.side)}: {headline(total)}", style)
    if covered := total.covered:
        shares = (
            f"{_percent(share)} of its {what}"
            for what, share in zip(("nodes", "bytes", "FLOPs"), dict(covered).values(), strict=True)
        )
        say(f"Covered: {', '.join(shares)}.")
    if total.total_us:
        _show_operators(total, total.total_us)
    if total.losses:
        rows = [
            [f"{each.op} {each.case}", str(each.nodes), *map(format_time, (each.median_us, each.roof_us, each.lost_us))]
            for each in total.losses[:_SHOWN]
        ]
        _show(["furthest from the roof", "nodes", "each", "roof", "lost in all"], rows)
    for each in total.uncovered[:_SHOWN_UNCOVERED]:
        known = each.bytes is not None and each.flops is not None
        cost = (
            f"about {(each.bytes or 0) / 1e6:.3g} MB and {(each.flops or 0) / 1e6:.3g} MFLOP"
            if known
            else "cost unknown"
        )
        say(f"not covered: {each.op} ({each.nodes}; {cost}): {each.reason}", "yellow")
    if (more := len(total.uncovered) - _SHOWN_UNCOVERED) > 0:
        say(f"and {more} more; --json lists them", "yellow")


def headline(total: Total) -> str:
    if total.status != "ok":
        return f"no total; {total.status}: {total.reason}"
    if not (total.total_us and total.interval):
        return "verified" if total.whole else "PARTLY covered; those nodes are verified"
    low, high = map(format_time, total.interval)
    time = f"{format_time(total.total_us)} {total.cache} (95%: {low} to {high})"
    return time if total.whole else f"PARTLY covered; those nodes alone take {time}"


def _percent(share: float | None) -> str:
    """Rounded down, so that only the whole is 100%."""
    return "an unknown share" if share is None else f"{min(math.floor(1000 * share), 999 + (share == 1)) / 10:g}%"


def _show_operators(total: Total, total_us: float) -> None:
    groups = [(each.op, [each]) for each in total.operators[:_SHOWN]]
    groups += [(f"{len(rest)} more", rest)] if (rest := total.operators[_SHOWN:]) else []
    rows = []
    for name, group in groups:
        us = sum(each.us or 0 for each in group)
        rows.append([name, str(sum(each.nodes for each in group)), format_time(us), f"{us / total_us:.0%}"])
    _show(["operator", "nodes", "time", "share"], rows)


def _show(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(*headings, numeric=headings[1:])
    for row in rows:
        table.add(*row)
    say()
    show_table(table)
