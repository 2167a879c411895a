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
    """Show each case's times, their steps, and what changed at each."""
    from farm.cli.history_view import show_histories
    from farm.cli.terminal import print_json
    from farm.client.messages import HistoryQuery

    query = HistoryQuery(ops=op or [], cases=case or [], adapters=adapter or [], last=last, by_commit=by_commit)
    with using(address, token_file) as farm:
        histories = farm.history(query)
    if as_json:
        print_json({"histories": [each.model_dump(mode="json") for each in histories]})
    else:
        show_histories(histories, by_commit=by_commit)


@baseline.command()
def accept(
    run: o.RunReference,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    note: Annotated[str, typer.Option(metavar="WORDS", help="Why, for whoever reads the list.")] = "",
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Make a run's verified times the baselines.

    Earlier baselines and all results are kept.
    """
    from farm.cli.terminal import counted, say, warn
    from farm.client.messages import Acceptance

    with using(address, token_file) as farm:
        accepted = farm.accept_baselines(
            Acceptance(run=run, ops=op or [], cases=case or [], adapters=adapter or [], note=note)
        )
    say(f"Accepted {counted(accepted.baselines, 'baseline')} from run {accepted.run}.")
    warn(accepted.warnings)


@baseline.command("list")
def list_(
    replaced: Annotated[bool, typer.Option("--all", help="Also those that were replaced.")] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """List the baselines, oldest first."""
    from farm.cli.history_view import show_baselines
    from farm.cli.terminal import print_json, say

    with using(address, token_file) as farm:
        baselines = farm.baselines(replaced=replaced)
    if as_json:
        print_json([each.model_dump(mode="json") for each in baselines])
    elif baselines:
        show_baselines(baselines)
    else:
        say("No baselines yet. `farm baseline accept RUN` makes them.")
