"""Shows a run's results, and gives the exit code that they earn."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NoReturn

import typer
from rich.table import Table

from farm.cli.model_view import MEANING, show_total
from farm.cli.terminal import format_time, out, print_json, printable, table, warn
from farm.model.adapter import Adapter
from farm.model.base import Tunables
from farm.model.request import Prepared
from farm.model.result import FAILED, Result, headlines, warnings_of
from farm.model.run import Run
from farm.verdicts.drift import roof_drifted
from farm.verdicts.totals import totals_of

# Tables for more adapters than this are too long to read, so each gets its failures and a summary.
_MAX_DETAILED_ADAPTERS = 8
# Past so many cases on an adapter, each operator gets one row, and only the first skips are listed.
_MAX_DETAILED_CASES = 100
_MAX_LISTED_SKIPS = 10
_BATCH_METHODS = {"batched": "batched", "wall": "wall clock"}


def finish(run: Run, results: Sequence[Result], as_json: bool, *, in_full: bool = False) -> NoReturn:
    show_results(run, results, as_json, in_full=in_full)
    raise typer.Exit(exit_code(run, results))


def exit_code(run: Run, results: Sequence[Result]) -> int:
    statuses = {result.status for result in results} | {trial.status for result in results for trial in result.trials}
    if statuses & FAILED:
        return 1
    return 0 if run.state == "done" and any(result.status == "ok" for result in results) else 3


def run_document(run: Run, results: Sequence[Result]) -> dict[str, Any]:
    chosen = set(map(id, headlines(results)))
    documents = [{**result.model_dump(mode="json"), "headline": id(result) in chosen} for result in results]
    models = [each.model_dump(mode="json") for each in totals_of(results)]
    return {**run.model_dump(mode="json"), "results": documents, **({"models": models} if models else {})}


def show_results(run: Run, results: Sequence[Result], as_json: bool, *, in_full: bool = False) -> None:
    warn(warnings_of(results))
    if as_json:
        print_json(run_document(run, results))
        return
    by_adapter: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_adapter[result.adapter.id].append(result)
    totals = totals_of(results)
    detailed = in_full or len(by_adapter) <= _MAX_DETAILED_ADAPTERS
    brief = not in_full and (
        bool(totals) or any(len(headlines(own)) > _MAX_DETAILED_CASES for own in by_adapter.values())
    )
    for name, own in by_adapter.items():
        out.print(describe_adapter(own[0].adapter), style="bold", soft_wrap=True)
        if cases := [result for result in own if not result.is_of_model]:
            _show_cases(cases, detailed and (in_full or not totals), brief)
        for total in (each for each in totals if each.adapter.id == name):
            show_total(total)
        out.print(end="\n" * bool(totals))
    if any(each.total_us for each in totals):
        out.print(MEANING, soft_wrap=True)
    if brief:
        out.print(f"`farm show {run.run} --op OP` gives an operator's cases, and `--full` gives them all.")
    if not detailed:
        out.print(f"`farm show {run.run} --adapter GLOB` gives an adapter's tables.")
    ending = "" if run.state == "done" else f" is {run.state}"
    out.print(f"Run {run.run}{ending}", style="bold")


def print_dry_run(prepared: Prepared, as_json: bool) -> None:
    jobs = [
        {"op": job.op, "case": job.case, "tunables": job.candidates[0].tunables} for job in prepared.submission.jobs
    ]
    if as_json:
        print_json({"run": None, "results": [], "jobs": jobs})
        return
    listing = table("op", "case", "tunables")
    for job in prepared.submission.jobs:
        listing.add_row(printable(job.op), printable(job.case), format_tunables(job.candidates[0].tunables))
    out.print(listing)
    cases = len({(job.op, job.case) for job in prepared.submission.jobs})
    out.print(f"{cases} cases, {len(jobs)} jobs for each adapter. Nothing was run.")


def describe_adapter(adapter: Adapter) -> str:
    kind = ", software" if adapter.software else ""
    runtime = "" if adapter.runtime == "wgpu" else f"{adapter.runtime}, "
    return printable(f"{adapter.device} ({runtime}{adapter.backend}, {adapter.driver}{kind}) on {adapter.host}")


def format_tunables(tunables: Tunables) -> str:
    return printable(" ".join(f"{name}={value}" for name, value in tunables.items()))


def _show_cases(results: Sequence[Result], detailed: bool, brief: bool) -> None:
    best = headlines(results)
    if detailed and brief:
        out.print("", _overview(best), "")
    elif detailed:
        for op in dict.fromkeys(result.op for result in best):
            out.print("", _operator_table(op, [result for result in best if result.op == op]))
        out.print()
    # A case with no supported configuration is listed once.
    skips = [result for result in best if result.status == "skipped"]
    failures = [result for result in results if result.status in FAILED]
    for result in [*failures, *skips[:_MAX_LISTED_SKIPS]] if brief else [*skips, *failures]:
        name = " ".join(filter(None, [result.op, result.case, format_tunables(result.tunables), result.side]))
        style = "yellow" if result.status == "skipped" else "red"
        out.print(printable(f"{result.status}: {name}: {result.reason}"), style=style, soft_wrap=True)
    if brief and len(skips) > _MAX_LISTED_SKIPS:
        out.print(f"and {len(skips) - _MAX_LISTED_SKIPS} more skipped", style="yellow")
    out.print(_summary(best), soft_wrap=True)


def _overview(best: Sequence[Result]) -> Table:
    """A row for each operator. Times that were taken in different ways are not averaged, so each way has its own."""
    timed = ("mean / roof", "worst / roof") if any(result.roof_share for result in best) else ()
    numbers = ("cases", *timed, "failed", "skipped")
    ways = {_way_of(result) for result in best if result.roof_share}
    listing = table("op", *numbers, *["timed as"] * (len(ways) > 1), numeric=numbers)
    for op in dict.fromkeys(result.op for result in best):
        own = [result for result in best if result.op == op]
        first = next((_way_of(result) for result in own if result.roof_share), "")
        groups: dict[str, list[Result]] = defaultdict(list)
        for result in own:
            groups[_way_of(result) if result.roof_share else first].append(result)
        for way, group in groups.items():
            ratios = [1 / result.roof_share for result in group if result.roof_share]
            times = [f"{of(ratios):.2f}×" if ratios else "" for of in (statistics.geometric_mean, max) if timed]
            failed = sum(result.status in FAILED for result in group)
            skipped = sum(result.status == "skipped" for result in group)
            cells = [str(len(group)), *times, str(failed or ""), str(skipped or ""), *[way] * (len(ways) > 1)]
            listing.add_row(printable(op), *cells, style="red" if failed else None)
    return listing


def _way_of(result: Result) -> str:
    method = f" ({_BATCH_METHODS[result.timer]})" if result.timer in _BATCH_METHODS else ""
    return f"{result.cache} time{method}"


def _operator_table(op: str, results: Sequence[Result]) -> Table:
    cold = any(result.cache == "cold" for result in results)
    flops = any(result.gflops is not None for result in results)
    timed = (*(["cold"] if cold else []), "hot", "GB/s", *(["GFLOP/s"] if flops else []), "of roof")
    numbers = timed if any(result.median_us for result in results) else ("status",)
    bounds = ["bound"] * any(result.flops and result.bound for result in results)
    listing = table(printable(op), *numbers, *bounds, "variant", numeric=numbers)
    for result in results:
        cells = {
            "cold": format_time(result.median_us if result.cache == "cold" else None),
            "hot": format_time(result.hot_us),
            "GB/s": _rate(result.gbps),
            "GFLOP/s": _rate(result.gflops),
            "of roof": f"{result.roof_share:.0%}" if result.roof_share else "",
        }
        if result.median_us is None:
            cells[numbers[0]] = result.status
        notes = [result.variant or "", format_tunables(result.tunables)]
        notes += [f"({_BATCH_METHODS[result.timer]})"] if result.timer in _BATCH_METHODS else []
        notes += ["(roof drifted)"] if roof_drifted(result) else []
        name = result.case + (f" [{result.side}]" if result.side else "")
        style = "red" if result.status in FAILED else None
        listing.add_row(
            printable(name),
            *(cells[each] for each in numbers),
            *(result.bound or "" for _ in bounds),
            printable(" ".join(filter(None, notes))),
            style=style,
        )
    return listing


def _rate(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _summary(best: Sequence[Result]) -> str:
    fates = Counter("failed" if result.status in FAILED else result.status for result in best)
    timed = [result for result in best if result.median_us]
    done = "verified and timed" if timed and len(timed) == fates["ok"] else "verified"
    parts = [f"{fates['ok']} of {len(best)} cases {done}"]
    parts += [f"{fates[fate]} {fate}" for fate in ("failed", "skipped") if fates[fate]]
    shares: dict[str, list[float]] = defaultdict(list)
    for result in timed:
        if result.roof_share:
            shares[_way_of(result)].append(result.roof_share)
    for name, own in shares.items():
        parts.append(f"{name} is {1 / statistics.geometric_mean(own):.2f}× the roof (geometric mean)")
    return "; ".join(parts) + "."
