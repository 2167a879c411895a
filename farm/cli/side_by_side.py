"""Shows the results of several adapters in one table."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from farm.cli.adapter_view import show_faults, summary, way_of
from farm.cli.model_view import headline, show_total
from farm.cli.table import Table
from farm.cli.terminal import counted, say, show_table, width, with_side
from farm.model.names import short_names
from farm.model.result import FAILED, Result, headlines
from farm.reports.text import microseconds
from farm.verdicts.totals import Total

# Past so many adapters, or past those that leave this much room for names, each gets a row and not a column.
_MAX_COLUMNS = 8
_ROOM_FOR_NAMES = 26
_COLUMN_WIDTH = 9


class _Case(NamedTuple):
    op: str
    name: str
    side: str

    def __str__(self) -> str:
        return with_side(f"{self.op} {self.name}", self.side)


class _Adapter(NamedTuple):
    name: str
    # Of its cases, without whole models.
    results: list[Result]
    best: dict[_Case, Result]
    totals: list[Total]

    def times(self, cases: Sequence[_Case]) -> list[float]:
        return [time for case in cases if case in self.best and (time := self.best[case].median_us)]


def show_side_by_side(
    by_adapter: Mapping[str, Sequence[Result]], totals: Sequence[Total], *, brief: bool, in_full: bool
) -> None:
    names = short_names(own[0].adapter for own in by_adapter.values())
    adapters = [_adapter(names[key], own, totals) for key, own in by_adapter.items()]
    adapters.sort(key=lambda each: each.name)
    per_table = max(2, min(_MAX_COLUMNS, (width() - _ROOM_FOR_NAMES) // _COLUMN_WIDTH))
    as_columns = in_full or len(adapters) <= per_table
    if totals:
        _show_models(adapters, in_full)
    # A sum of a model's cases would pass for the model's total.
    if in_full or not totals:
        _show_cases(adapters, per_table if as_columns else None, brief)
    for each in adapters:
        if each.best and (as_columns or any(result.status in FAILED for result in each.results)):
            kind = " (software)" if each.results[0].adapter.software else ""
            say(f"{each.name}{kind}: {summary(list(each.best.values()))}")
            show_faults(each.results, brief=brief or not as_columns)


def _adapter(name: str, results: Sequence[Result], totals: Sequence[Total]) -> _Adapter:
    of_cases = [each for each in results if not each.is_of_model]
    best = {_Case(each.op, each.case, each.side or ""): each for each in headlines(of_cases)}
    return _Adapter(name, of_cases, best, [each for each in totals if each.adapter.id == results[0].adapter.id])


def _show_models(adapters: Sequence[_Adapter], in_full: bool) -> None:
    """Models are few and their names long, so here it is the adapters that get the rows."""
    if in_full:
        for adapter in adapters:
            say(f"On {adapter.name}:", "bold")
            for total in adapter.totals:
                show_total(total)
            say()
        return
    pairs = [(adapter.name, total) for adapter in adapters for total in adapter.totals]
    for model, side in dict.fromkeys((total.model, total.side) for _, total in pairs):
        table = Table(with_side(model, side), notes="total")
        for name, total in pairs:
            if (total.model, total.side) == (model, side):
                table.add(
                    name, notes=[headline(total)], style=None if total.whole and total.status == "ok" else "yellow"
                )
        show_table(table)
        say()


def _show_cases(adapters: Sequence[_Adapter], per_table: int | None, brief: bool) -> None:
    """`per_table` adapters stand side by side. With None, each has a row."""
    cases = list(dict.fromkeys(case for each in adapters for case in each.best))
    if not cases:
        return
    # An adapter that timed nothing must not empty the others' total.
    timing = [each for each in adapters if each.times(cases)]
    shared = [case for case in cases if timing and all(each.times([case]) for each in timing)]
    if per_table is None:
        show_table(_by_adapter(adapters, shared))
    else:
        for start in range(0, len(adapters), per_table):
            block = adapters[start : start + per_table]
            table = _by_operator(block, cases, shared) if brief else _by_case(block, cases)
            _add_totals(table, block, shared)
            if start:
                say()
            show_table(table)
    _explain(adapters, timing, cases, shared)
    say()


def _by_case(adapters: Sequence[_Adapter], cases: Sequence[_Case]) -> Table:
    names = [each.name for each in adapters]
    table = Table("case", *names, numeric=names, stack=True)
    for case in cases:
        results = [each.best.get(case) for each in adapters]
        cells = [microseconds(each.median_us) or each.status if each else "-" for each in results]
        failed = any(each and each.status in FAILED for each in results)
        table.add(str(case), *cells, style="red" if failed else None)
    return table


def _by_operator(adapters: Sequence[_Adapter], cases: Sequence[_Case], shared: Sequence[_Case]) -> Table:
    names = [each.name for each in adapters]
    table = Table("op (cases in the total)", *names, numeric=names, stack=True)
    for op, side in dict.fromkeys((case.op, case.side) for case in cases):
        own, summed = ([case for case in some if (case.op, case.side) == (op, side)] for some in (cases, shared))
        count = len(own) if len(own) == len(summed) else f"{len(summed)} of {len(own)}"
        table.add(f"{with_side(op, side)} ({count})", *(_sum(each.times(summed)) for each in adapters))
    return table


def _add_totals(table: Table, adapters: Sequence[_Adapter], shared: Sequence[_Case]) -> None:
    for side in dict.fromkeys(case.side for case in shared):
        summed = [case for case in shared if case.side == side]
        times = [each.times(summed) for each in adapters]
        table.add_footer(with_side(f"total of {len(summed)}", side), *map(_sum, times))
        table.add_footer(with_side("geometric mean", side), *map(_mean, times))


def _by_adapter(adapters: Sequence[_Adapter], shared: Sequence[_Case]) -> Table:
    """Fastest first. The two sides of an `ab` run have a row each."""
    numbers = ("total", "geo. mean", "timed", "failed", "skipped")
    table = Table("adapter", *numbers, numeric=numbers)
    for each in sorted(adapters, key=lambda each: (not each.times(shared), sum(each.times(shared)))):
        for side in dict.fromkeys(case.side for case in each.best):
            own = [result for case, result in each.best.items() if case.side == side]
            times = each.times([case for case in shared if case.side == side])
            failed = sum(result.status in FAILED for result in own)
            table.add(
                with_side(each.name, side),
                _sum(times),
                _mean(times),
                str(sum(bool(result.median_us) for result in own)),
                str(failed or ""),
                str(sum(result.status == "skipped" for result in own) or ""),
                style="red" if failed else None,
            )
    return table


def _sum(times: Sequence[float]) -> str:
    return microseconds(sum(times)) if times else "-"


def _mean(times: Sequence[float]) -> str:
    return microseconds(statistics.geometric_mean(times)) if times else "-"


def _explain(
    adapters: Sequence[_Adapter], timing: Sequence[_Adapter], cases: Sequence[_Case], shared: Sequence[_Case]
) -> None:
    ways = sorted({way_of(result) for each in timing for result in each.results if result.median_us})
    if not ways:
        return
    who = "every adapter" if len(timing) == len(adapters) else "every adapter with any time"
    summed, in_all = (len({(case.op, case.name) for case in some}) for some in (shared, cases))
    if shared:
        basis = f"Totals are over the {summed} of {counted(in_all, 'case')} that {who} timed."
    else:
        basis = f"There is no total: no case was timed by {who}."
    if len(ways) == 1:
        say(f"{ways[0].capitalize()} in µs. {basis}", "dim")
    else:
        say(f"In µs. {basis}", "dim")
        say(f"These are not all timed alike: they mix {' and '.join(ways)}.", "yellow")
