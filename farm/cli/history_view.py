"""Shows histories and baselines."""

import statistics
from collections.abc import Mapping, Sequence

from farm.cli.table import Table
from farm.cli.terminal import WIDER_SHOWS_MORE, counted, format_moment, say, show_table
from farm.cli.verdict_view import VERDICT_STYLES
from farm.model.names import short_names
from farm.reports.text import microseconds
from farm.store.baselines import Baseline
from farm.verdicts.history import History, HistoryStep

_COMMIT_DIGITS = 10
_MAX_LISTED_HISTORIES = 4


def show_histories(histories: Sequence[History], *, by_commit: bool) -> None:
    """One case on a few adapters has its every time listed. Otherwise each history has a row."""
    names = short_names(each.adapter for each in histories)
    one_case = len({(each.op, each.case) for each in histories}) == 1
    if by_commit or (one_case and len(histories) <= _MAX_LISTED_HISTORIES):
        for each in histories:
            _show_points(each, names[each.adapter.id])
    elif histories:
        show_table(_overview(histories, names))
        say("Times are in µs. With one --case and --adapter, every run is listed.", "dim")
        say()
    if steps := _step_table(histories, names):
        show_table(steps)
    longest = counted(max((len(each.points) for each in histories), default=0), "commit" if by_commit else "run")
    among = f"{len(histories)} {'history' if len(histories) == 1 else 'histories'}"
    say(f"{counted(len(steps), 'step')} in {among} of up to {longest}", "bold")


def show_baselines(baselines: Sequence[Baseline]) -> None:
    names = short_names(each.result.adapter for each in baselines)
    table = Table("case", "adapter", "µs", "run", numeric=["µs"], notes="accepted", section="adapter")
    for each in baselines:
        result, when = each.result, format_moment(each.accepted_at)
        cells = (f"{result.op} {result.case}", names[result.adapter.id], microseconds(result.median_us), each.run)
        table.add(*cells, notes=[f"{when}  {each.note}"] if each.note else [when, ""])
    if show_table(table):
        say(WIDER_SHOWS_MORE, "dim")


def _show_points(history: History, adapter: str) -> None:
    """Oldest first."""
    folder = "" if history.kernels is None else f" in {history.kernels}/"
    say(f"{history.op} {history.case}{folder} on {adapter}", "bold")
    table = Table("commit" if folder else "measured", "run", "µs", numeric=["µs"], notes="step")
    for point in history.points:
        when = point.commit[:_COMMIT_DIGITS] if point.commit else format_moment(point.measured_at)
        verdicts = [step.verdict for step in history.steps if step.run == point.run]
        style = VERDICT_STYLES.get(verdicts[-1]) if verdicts else None
        table.add(
            when, point.run, microseconds(point.median_us) or point.status, notes=[", ".join(verdicts)], style=style
        )
    show_table(table)
    say()


def _overview(histories: Sequence[History], names: Mapping[str, str]) -> Table:
    numbers = ("runs", "first", "median", "latest")
    table = Table("case", "adapter", *numbers, numeric=numbers, section="adapter")
    for each in histories:
        times = [point.median_us for point in each.points if point.median_us]
        first, latest = (microseconds(point.median_us) or point.status for point in (each.points[0], each.points[-1]))
        median = microseconds(statistics.median(times)) if times else ""
        table.add(f"{each.op} {each.case}", names[each.adapter.id], str(len(each.points)), first, median, latest)
    return table


def _step_table(histories: Sequence[History], names: Mapping[str, str]) -> Table:
    """Newest first."""
    numbers = ("from µs", "to µs", "ratio", "runs")
    table = Table("step", "case", "adapter", *numbers, numeric=numbers, notes="what changed", section="adapter")
    steps = sorted(((step, each) for each in histories for step in each.steps), key=lambda pair: pair[0].measured_at)
    for step, history in reversed(steps):
        changes = "; ".join(map(str, step.differences)) or "nothing that is recorded"
        table.add(
            step.verdict,
            f"{history.op} {history.case}",
            names[history.adapter.id],
            microseconds(step.base_us),
            microseconds(step.new_us),
            f"{step.ratio:.2f}" if step.ratio else "",
            str(step.runs or ""),
            notes=[f"{_place(step)}: {changes}"],
            style=VERDICT_STYLES.get(step.verdict),
        )
    return table


def _place(step: HistoryStep) -> str:
    if step.commit and step.previous_commit:
        return f"in {step.previous_commit[:_COMMIT_DIGITS]}..{step.commit[:_COMMIT_DIGITS]}"
    return f"at run {step.run} ({format_moment(step.measured_at)})"
