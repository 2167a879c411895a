"""Commands that judge results: compare and ab."""

import gc
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import interruptible, listening, note_page, using
from farm.model.defaults import AB_BUDGET_S
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.cli.verdict_view import Form
    from farm.client.farm import Farm
    from farm.client.messages import CompareQuery, Judgement

app = typer.Typer()

MinEffect = Annotated[
    float | None,
    typer.Option("--min-effect", metavar="FRACTION", help="The smallest change that counts. Default: 0.05."),
]
FailOn = Annotated[
    list[str] | None,
    typer.Option("--fail-on", metavar="VERDICTS", help="Exit with 1 on these, or `none`. Default: slower,broken."),
]
AbBudget = Annotated[
    float,
    typer.Option("--budget", metavar="SECONDS", help="The longest that a case keeps sampling for a clear verdict."),
]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]


@app.command()
def compare(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="BASE NEW, one run, or with --by any number.")],
    by: Annotated[
        str | None, typer.Option(metavar="WHAT", help="Rank by vendor, driver, backend, runtime or adapter.")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="SELECTOR", help="In one run: the adapter to judge by.")] = None,
    new: Annotated[str | None, typer.Option(metavar="SELECTOR", help="In one run: the adapter to judge.")] = None,
    min_effect: MinEffect = None,
    fail_on: FailOn = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    markdown: Markdown = False,
    as_json: o.Json = False,
) -> None:
    """Say what got slower or broke, or rank adapters.

    Of two runs, the second is judged against the first. One run is judged against its baselines, or with --base and
    --new, one of its adapters against another.
    """
    # Searching a large farm's results for cycles, which they do not have, would take a fifth of the time.
    gc.disable()
    from farm.cli.terminal import warn
    from farm.cli.verdict_view import chosen_form, show_ranking
    from farm.client.messages import CompareQuery
    from farm.model.request import from_options
    from farm.verdicts.gate import failing_verdicts, fails

    form = chosen_form(markdown, as_json)
    if by is not None:
        if fail_on or min_effect is not None or base or new:
            raise InputError("--by gives no verdicts, so it takes none of --fail-on, --min-effect, --base and --new")
        with using(address, token_file, runs=runs) as farm:
            found = [farm.progress(run).run for run in runs]
            warn([caveat for run in found for caveat in run.caveats])
            ids = [run.run for run in found]
            return show_ranking(farm.rank(ids, by), ids, form)
    if len(runs) > 2:
        raise InputError("verdicts take one run or two; --by ranks over any number")
    failing = failing_verdicts(fail_on)
    sides = {"run": runs[-1], "base": runs[0] if runs[1:] else None, "base_adapter": base, "new_adapter": new}
    query = from_options(CompareQuery, {**sides, "min_effect": min_effect}, o.flag)
    with using(address, token_file, runs=runs) as farm:
        judgement = _judge(farm, query)
    warn(judgement.warnings)
    _show(judgement, {"base": judgement.base}, form)
    raise typer.Exit(fails(judgement.verdicts, failing, judgement.b_statuses))


@app.command()
def ab(
    a: Annotated[
        str, typer.Argument(metavar="A", help="The base kernels: a folder, REVISION:FOLDER in git, or `builtin`.")
    ],
    b: Annotated[
        str | None,
        typer.Argument(metavar="[B]", help="The new kernels, likewise. A alone is held to the built-in ones."),
    ] = None,
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    models: o.Models = None,
    dims: o.Dims = None,
    adapter: o.Adapters = None,
    runtimes: o.Runtimes = None,
    budget: AbBudget = AB_BUDGET_S,
    timeout: o.Timeout = None,
    accept_checks: Annotated[
        bool, typer.Option("--accept-checks", help="Hold B to its own reference, tolerance and cases, and not to A's.")
    ] = False,
    min_effect: MinEffect = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="VERDICTS", help="Exit with 1 on these, `lost` or `none`. Default: slower,broken."),
    ] = None,
    title: o.Title = None,
    tags: o.Tags = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    markdown: Markdown = False,
    as_json: o.Json = False,
) -> None:
    """Time two kernel folders in turn, until each verdict is clear."""
    from farm.cli.terminal import warn
    from farm.cli.verdict_view import chosen_form, show_lost
    from farm.client.messages import CompareQuery
    from farm.client.running import carry_out
    from farm.engine.revisions import read_side
    from farm.model.result import warnings_of
    from farm.verdicts.gate import LOST, failing_verdicts, fails

    form, failing = chosen_form(markdown, as_json), failing_verdicts(fail_on, LOST)
    settings = {"budget_s": budget, "timeout_s": timeout, "min_effect": min_effect, "accept_checks": accept_checks}
    request = o.request_of(
        paths, suite, op, case, adapter, None, title, tags, runtimes=runtimes, models=models, dims=dims, **settings
    ).for_ab()
    with interruptible():
        prepared = o.read_files(request, sides=(None, read_side(a)) if b is None else (read_side(a), read_side(b)))
    with using(address, token_file, needs_queue=True) as farm:
        with listening() as listener:
            run = carry_out(farm, prepared, listener)
        warn(warnings_of(farm.results(run.run)))
        judgement = _judge(farm, CompareQuery(run=run.run, min_effect=request.settings.min_effect))
    _show(judgement, {"lost": [{"op": op, "case": case} for op, case in prepared.lost]}, form)
    show_lost(prepared.lost, form)
    if (LOST in failing and prepared.lost) or fails(judgement.verdicts, failing, judgement.b_statuses):
        raise typer.Exit(1)
    if run.state != "done":
        raise FarmError(f"run {run.run} is {run.state}; `farm resume` finishes it, and `farm compare` judges it")


def _judge(farm: "Farm", query: "CompareQuery") -> "Judgement":
    from farm.client.protocol import comparison_page

    judgement = farm.compare(query)
    note_page(farm, comparison_page(**{**dict(query), "run": judgement.run, "base": judgement.base}))
    return judgement


def _show(judgement: "Judgement", about: dict[str, object], form: "Form") -> None:
    from farm.cli.verdict_view import show_comparisons

    show_comparisons(judgement.verdicts, {**about, "run": judgement.run}, form)
