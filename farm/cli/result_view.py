"""Shows a run's results, and gives the exit code that they earn."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NoReturn

import typer

from farm.cli.adapter_view import describe_adapter, format_tunables, show_cases
from farm.cli.model_view import MEANING, show_total
from farm.cli.side_by_side import show_side_by_side
from farm.cli.table import Table
from farm.cli.terminal import counted, print_json, say, show_table, warn
from farm.model.request import Prepared
from farm.model.result import FAILED, Result, headlines, warnings_of
from farm.model.run import Run
from farm.verdicts.totals import totals_of

# Past so many cases on an adapter, each operator gets one row.
_MAX_DETAILED_CASES = 100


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
    many_cases = any(len(headlines(own)) > _MAX_DETAILED_CASES for own in by_adapter.values())
    brief = not in_full and (bool(totals) or many_cases)
    if len(by_adapter) > 1:
        show_side_by_side(by_adapter, totals, brief=brief, in_full=in_full)
    elif results:
        say(describe_adapter(results[0].adapter), "bold")
        if cases := [result for result in results if not result.is_of_model]:
            show_cases(cases, tables=in_full or not totals, brief=brief, in_full=in_full)
        for total in totals:
            show_total(total)
    if any(each.total_us for each in totals):
        say()
        say(MEANING)
    if brief:
        say(f"`farm show {run.run} --op OP` gives an operator's cases, and `--full` all.")
    if len(by_adapter) > 1:
        say(f"`farm show {run.run} --adapter NAME` gives one adapter's details.")
    ending = "" if run.state == "done" else f" is {run.state}"
    say(f"Run {run.run}{ending}", "bold")


def print_dry_run(prepared: Prepared, as_json: bool) -> None:
    jobs = [
        {"op": job.op, "case": job.case, "tunables": job.candidates[0].tunables} for job in prepared.submission.jobs
    ]
    if as_json:
        print_json({"run": None, "results": [], "jobs": jobs})
        return
    table = Table("case", notes="tunables")
    for job in prepared.submission.jobs:
        table.add(f"{job.op} {job.case}", notes=[format_tunables(job.candidates[0].tunables)])
    show_table(table)
    cases = len({(job.op, job.case) for job in prepared.submission.jobs})
    say(f"{counted(cases, 'case')}, {counted(len(jobs), 'job')} for each adapter. Nothing was run.")
