"""Commands that judge results: compare and ab."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import history, sharing
from farm.cli import options as o
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.store.database import Store

app = typer.Typer()

AB_BUDGET_S = 3.0
MinEffect = Annotated[
    float | None,
    typer.Option("--min-effect", metavar="FRACTION", help="The smallest change that counts.  [default: 0.05]"),
]
FailOn = Annotated[
    list[str] | None,
    typer.Option("--fail-on", metavar="VERDICTS", help="Exit with 1 on these, or `none`.  [default: slower,broken]"),
]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]


@app.command()
def compare(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="BASE NEW, one run, or with --by any number.")],
    by: Annotated[str | None, typer.Option(metavar="vendor|driver|backend|adapter", help="Rank these.")] = None,
    min_effect: MinEffect = None,
    fail_on: FailOn = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    markdown: Markdown = False,
    as_json: o.Json = False,
) -> None:
    """Judge NEW against BASE or a run against its baselines, or rank vendors and drivers."""
    # Searching a large farm's results for cycles, which they do not have, would take a fifth of the time.
    gc.disable()
    from farm.cli.execution import open_runs
    from farm.cli.verdict_view import chosen_form, show_comparisons, show_ranking

    form = chosen_form(markdown, as_json)
    if by is not None:
        from farm.verdicts.ranking import rank_runs

        if fail_on or min_effect is not None:
            raise InputError("--by gives no verdicts, so it takes neither --fail-on nor --min-effect")
        with open_runs(address, token_file, runs) as store:
            ids = _run_ids(store, runs)
            show_ranking(rank_runs(store, ids, by), ids, form)
        return

    from farm.model.job import MIN_EFFECT
    from farm.store.results import load_results
    from farm.store.runs import find_run
    from farm.verdicts.compare import compare_run, compare_runs
    from farm.verdicts.gate import failing_verdicts, fails

    if len(runs) > 2:
        raise InputError("verdicts take one run or two; --by ranks over any number")
    failing = failing_verdicts(fail_on)
    effect = MIN_EFFECT if min_effect is None else min_effect
    with open_runs(address, token_file, runs) as store:
        *base, new = _run_ids(store, runs)
        if base:
            comparisons = compare_runs(store, base[0], new, min_effect=effect)
        else:
            comparisons = compare_run(store, new, min_effect=effect)
        sides = load_results(store, new) if find_run(store, new).kind == "ab" else []
    show_comparisons(comparisons, {"base": base[0] if base else None, "run": new}, form)
    raise typer.Exit(fails(comparisons, failing, sides))


@app.command()
def ab(
    a: Annotated[Path, typer.Argument(metavar="DIR_A", help="The base kernels.")],
    b: Annotated[Path, typer.Argument(metavar="DIR_B", help="The new kernels.")],
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest that a case keeps sampling for a clear verdict.")
    ] = AB_BUDGET_S,
    timeout: o.Timeout = None,
    accept_checks: Annotated[
        bool, typer.Option("--accept-checks", help="Hold B to its own reference, tolerance and cases, and not to A's.")
    ] = False,
    min_effect: MinEffect = None,
    fail_on: FailOn = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    markdown: Markdown = False,
    as_json: o.Json = False,
) -> None:
    """Time two kernel folders in turn on each adapter, until each verdict is clear."""
    from farm.cli.execution import execute
    from farm.cli.terminal import warn
    from farm.cli.verdict_view import chosen_form, show_comparisons
    from farm.engine.preparing import prepare_ab
    from farm.model.job import Settings
    from farm.model.result import warnings_of
    from farm.verdicts.compare import compare_sides
    from farm.verdicts.gate import failing_verdicts, fails

    form, failing = chosen_form(markdown, as_json), failing_verdicts(fail_on)
    timeout = Settings().timeout_s + budget if timeout is None else timeout
    request = o.build_request(paths, suite, op, case, adapter, budget=budget, timeout=timeout, min_effect=min_effect)
    prepared = prepare_ab(request, a, b, accept_checks=accept_checks)
    warn(prepared.warnings)
    run, results = execute(prepared, address=address, token_file=token_file)
    warn(warnings_of(results))
    comparisons = compare_sides(results, min_effect=request.settings.min_effect)
    show_comparisons(comparisons, {"run": run.run}, form)
    if fails(comparisons, failing, results):
        raise typer.Exit(1)
    if run.state != "done":
        raise FarmError(f"run {run.run} is {run.state}; `farm resume` finishes it, and `farm compare` judges it")


def _run_ids(store: "Store", references: list[str]) -> list[str]:
    from farm.cli.terminal import warn
    from farm.store.runs import find_run

    runs = [find_run(store, reference) for reference in references]
    warn([f"run {run.run} is {run.state}, so only its finished cases count" for run in runs if run.state != "done"])
    return [run.run for run in runs]


app.add_typer(history.app)
app.add_typer(sharing.app)
