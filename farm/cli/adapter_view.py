"""Shows one adapter's results."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from farm.cases.flaws import FAR_OFF
from farm.cli.table import Table
from farm.cli.terminal import format_time, say, say_message, show_table, with_side
from farm.model.adapter import Adapter
from farm.model.base import Tunables
from farm.model.result import FAILED, Result, headlines
from farm.verdicts.drift import roof_drifted

_MAX_LISTED_SKIPS = 10
_BATCH_METHODS = {"batched": "batched", "wall": "wall clock"}


def describe_adapter(adapter: Adapter) -> str:
    kind = ", software" if adapter.software else ""
    runtime = "" if adapter.runtime == "wgpu" else f"{adapter.runtime}, "
    return f"{adapter.device} ({runtime}{adapter.backend}, {adapter.driver}{kind}) on {adapter.host}"


def format_tunables(tunables: Tunables) -> str:
    return " ".join(f"{name}={value}" for name, value in tunables.items())


def show_cases(results: Sequence[Result], *, tables: bool, brief: bool, in_full: bool) -> None:
    best, shortened = headlines(results), False
    if tables:
        ops = dict.fromkeys(result.op for result in best)
        by_op = (_operator_table(op, [each for each in best if each.op == op], in_full) for op in ops)
        for table in [_overview(best)] if brief else by_op:
            say()
            shortened |= show_table(table)
        say()
    if shortened:
        say("A wider window, a pipe or `farm show --full` gives all variants and tunables.", "dim")
    show_faults(results, brief=brief)
    say(summary(best))


def show_faults(results: Sequence[Result], *, brief: bool) -> None:
    """The failures, and the cases with no supported configuration: if `brief`, only the first of those."""
    skips = [result for result in headlines(results) if result.status == "skipped"]
    listed = skips[:_MAX_LISTED_SKIPS] if brief else skips
    for result in listed:
        say_message(_fault(result), "yellow")
    if len(listed) < len(skips):
        say(f"and {len(skips) - len(listed)} more skipped", "yellow")
    for result in results:
        if result.status in FAILED:
            say_message(_fault(result), "red")


def summary(best: Sequence[Result]) -> str:
    """The sides of an `ab` run are different kernels, and are never averaged together."""
    sides = dict.fromkeys(result.side for result in best)
    sentences = {side: _summary([result for result in best if result.side == side]) for side in sides}
    return " ".join(f"{side.upper()}: {sentence}" if side else sentence for side, sentence in sentences.items())


def _summary(best: Sequence[Result]) -> str:
    fates = Counter("failed" if result.status in FAILED else result.status for result in best)
    timed = [result for result in best if result.median_us]
    done = "verified and timed" if timed and len(timed) == fates["ok"] else "verified"
    parts = [f"{fates['ok']} of {len(best)} cases {done}"]
    parts += [f"{fates[fate]} {fate}" for fate in ("failed", "skipped") if fates[fate]]
    shares: dict[str, list[float]] = defaultdict(list)
    for result in timed:
        if result.roof_share:
            shares[way_of(result)].append(result.roof_share)
    for name, own in shares.items():
        parts.append(f"{name} is {1 / statistics.geometric_mean(own):.2f}× the roof (geometric mean)")
    return "; ".join(parts) + "."


def way_of(result: Result) -> str:
    """How it was timed."""
    method = f" ({_BATCH_METHODS[result.timer]})" if result.timer in _BATCH_METHODS else ""
    return f"{result.cache} time{method}"


def _fault(result: Result) -> str:
    name = " ".join(filter(None, [result.op, result.case, format_tunables(result.tunables), result.side]))
    return f"{result.status}: {name}: {result.reason}"


def _overview(best: Sequence[Result]) -> Table:
    """A row for each operator. Times that were taken in different ways are not averaged, so each way has its own."""
    timed = ("mean / roof", "worst / roof") if any(result.roof_share for result in best) else ()
    numbers = ("cases", *timed, "failed", "skipped")
    several_ways = len({way_of(result) for result in best if result.roof_share}) > 1
    table = Table("op", *numbers, numeric=numbers, notes="timed as")
    for op, side in dict.fromkeys((result.op, result.side) for result in best):
        own = [result for result in best if (result.op, result.side) == (op, side)]
        first = next((way_of(result) for result in own if result.roof_share), "")
        groups: dict[str, list[Result]] = defaultdict(list)
        for result in own:
            groups[way_of(result) if result.roof_share else first].append(result)
        for way, group in groups.items():
            ratios = [1 / result.roof_share for result in group if result.roof_share]
            times = [f"{of(ratios):.2f}×" if ratios else "" for of in (statistics.geometric_mean, max) if timed]
            failed = sum(result.status in FAILED for result in group)
            skipped = sum(result.status == "skipped" for result in group)
            cells = [str(len(group)), *times, str(failed or ""), str(skipped or "")]
            table.add(with_side(op, side), *cells, notes=[way] if several_ways else [], style="red" if failed else None)
    return table


def _operator_table(op: str, results: Sequence[Result], in_full: bool) -> Table:
    cold = any(result.cache == "cold" for result in results)
    flops = any(result.gflops is not None for result in results)
    timed = (*(["cold"] if cold else []), "hot", "GB/s", *(["GFLOP/s"] if flops else []), "of roof")
    numbers = timed if any(result.median_us for result in results) else ("status",)
    sides = ["side"] * any(result.side for result in results)
    bounds = ["bound"] * any(result.flops and result.bound for result in results)
    table = Table(op, *sides, *numbers, *bounds, numeric=(*sides, *numbers, *bounds), notes="variant")
    for result in results:
        cells = {
            "side": result.side or "",
            "cold": format_time(result.median_us if result.cache == "cold" else None),
            "hot": format_time(result.hot_us),
            "GB/s": _rate(result.gbps),
            "GFLOP/s": _rate(result.gflops),
            "of roof": f"{result.roof_share:.0%}" if result.roof_share else "",
            "bound": result.bound or "",
        }
        if result.median_us is None:
            cells[numbers[0]] = result.status
        notes = _notes(result)
        table.add(
            result.case,
            *(cells[each] for each in (*sides, *numbers, *bounds)),
            notes=notes[:1] if in_full else notes,
            style="red" if result.status in FAILED else None,
        )
    return table


def _notes(result: Result) -> list[str]:
    """With the variant and tunables, then without the tunables, then without either."""
    flags = [f"({_BATCH_METHODS[result.timer]})"] if result.timer in _BATCH_METHODS else []
    if roof_drifted(result):
        flags.append("(roof drifted)")
    if result.gbps and result.median_us and result.traffic_bytes:
        counted = result.gbps * result.median_us * 1000 / result.traffic_bytes
        if not 1 / FAR_OFF < counted < FAR_OFF:
            flags.append(f"(the case's formula for GB/s counts {counted:.2g}× its bytes)")
    choices = [result.variant, format_tunables(result.tunables)]
    return [" ".join(filter(None, [*choices[:count], *flags])) for count in (2, 1, 0)]


def _rate(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"
