"""Commands about results over time: history and baseline."""

from typing import Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import using

app = typer.Typer()
baseline = typer.Typer(help="Accept and list the results that later ones are held to.", no_args_is_help=True)
app.add_typer(baseline, name="baseline")


@app.command()
def history(
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    last: Annotated[int, typer.Option(min=2, max=100_000, metavar="RUNS", help="How far back to look.")] = 100,
    by_commit: Annotated[
        bool, typer.Option("--by-commit", help="Show kernels that were run with --kernels from clean commits.")
    ] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Find the steps in each case's times, and name what changed at each."""
    from farm.cli.terminal import out, print_json, printable
    from farm.cli.verdict_view import show_grid
    from farm.client.messages import HistoryQuery
    from farm.reports.text import commit_grid, step_grid

    query = HistoryQuery(ops=op or [], cases=case or [], adapters=adapter or [], last=last, by_commit=by_commit)
    with using(address, token_file) as farm:
        histories = farm.history(query)
    if as_json:
        print_json({"histories": [each.model_dump(mode="json") for each in histories]})
        return
    for each in histories if by_commit else []:
        out.print(printable(f"{each.op} {each.case} in {each.kernels}/ on {each.adapter.id}"), style="bold")
        show_grid(commit_grid(each))
        out.print()
    grid = step_grid(histories)
    if grid.rows:
        show_grid(grid)
    longest = max((len(each.points) for each in histories), default=0)
    unit = "commit" if by_commit else "run"
    out.print(f"{len(grid.rows)} step(s) in {len(histories)} histories of up to {longest} {unit}(s)", style="bold")


@baseline.command()
def accept(
    run: o.RunReference,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    note: Annotated[str, typer.Option(help="Why, for whoever reads the list.")] = "",
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Make a run's verified times the baselines. Earlier baselines and all results are kept."""
    from farm.cli.terminal import warn
    from farm.client.messages import Acceptance

    with using(address, token_file) as farm:
        accepted = farm.accept_baselines(
            Acceptance(run=run, ops=op or [], cases=case or [], adapters=adapter or [], note=note)
        )
    typer.echo(f"Accepted {accepted.baselines} baseline(s) from run {accepted.run}.")
    warn(accepted.warnings)


@baseline.command("list")
def list_(
    replaced: Annotated[bool, typer.Option("--all", help="Also those that were replaced.")] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """List the baselines, oldest first."""
    from farm.cli.terminal import print_json
    from farm.cli.verdict_view import show_grid
    from farm.reports.text import baseline_grid

    with using(address, token_file) as farm:
        baselines = farm.baselines(replaced=replaced)
    if as_json:
        print_json([each.model_dump(mode="json") for each in baselines])
    elif baselines:
        show_grid(baseline_grid(baselines))
    else:
        typer.echo("No baselines yet. `farm baseline accept RUN` makes them.")
