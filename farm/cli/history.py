"""Commands about results over time: history and baseline."""

from typing import Annotated

import typer

from farm.cli import options as o
from farm.model.errors import InputError

app = typer.Typer()
baseline = typer.Typer(help="Accept and list the results that later ones are held to.", no_args_is_help=True)
app.add_typer(baseline, name="baseline")


@app.command()
def history(
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    last: Annotated[int, typer.Option(min=2, max=100_000, metavar="RUNS", help="How far back to look.")] = 100,
    as_json: o.Json = False,
) -> None:
    """Find the steps in each case's times, and name what changed at each."""
    from farm.cli.terminal import out, print_json
    from farm.cli.verdict_view import show_grid
    from farm.model.filters import CaseFilter
    from farm.reports.text import step_grid
    from farm.store.database import Store
    from farm.verdicts.history import find_histories

    selection = CaseFilter(ops=op or [], cases=case or [], adapters=adapter or [])
    with Store() as store:
        histories = find_histories(store, selection.wants, runs=last)
    if not histories and (op or case or adapter):
        raise selection.nothing_found("the history, which leaves out experiments,")
    if as_json:
        print_json({"histories": [each.model_dump(mode="json") for each in histories]})
        return
    grid = step_grid(histories)
    if grid.rows:
        show_grid(grid)
    longest = max((len(each.points) for each in histories), default=0)
    out.print(f"{len(grid.rows)} step(s) in {len(histories)} histories of up to {longest} run(s)", style="bold")


@baseline.command()
def accept(
    run: o.RunReference,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    note: Annotated[str, typer.Option(help="Why, for whoever reads the list.")] = "",
) -> None:
    """Make a run's verified times the baselines. Earlier baselines and all results are kept."""
    from farm.model.filters import CaseFilter
    from farm.store.baselines import accept_baselines
    from farm.store.database import Store
    from farm.store.findings import settle_adapters
    from farm.store.runs import find_run

    with Store() as store:
        found = find_run(store, run).run
        accepted = accept_baselines(
            store, found, CaseFilter(ops=op or [], cases=case or [], adapters=adapter or []).wants_result, note
        )
        if not (op or case):
            settle_adapters(store, {result.adapter.id for result in accepted})
    if not accepted:
        raise InputError(f"run {found} has no such verified and timed result; an `ab` run cannot be a baseline")
    typer.echo(f"Accepted {len(accepted)} baseline(s) from run {found}.")


@baseline.command("list")
def list_(
    replaced: Annotated[bool, typer.Option("--all", help="Also those that were replaced.")] = False,
    as_json: o.Json = False,
) -> None:
    """List the baselines, oldest first."""
    from farm.cli.terminal import print_json
    from farm.cli.verdict_view import show_grid
    from farm.reports.text import baseline_grid
    from farm.store.baselines import list_baselines
    from farm.store.database import Store

    with Store() as store:
        baselines = list_baselines(store, replaced=replaced)
    if as_json:
        print_json([each.model_dump(mode="json") for each in baselines])
    elif baselines:
        show_grid(baseline_grid(baselines))
    else:
        typer.echo("No baselines yet. `farm baseline accept RUN` makes them.")
