"""Commands that list and show stored runs."""

from typing import Annotated

import typer

from farm.cli import options as o
from farm.model.errors import InputError

app = typer.Typer()


@app.command()
def runs(
    limit: Annotated[
        int | None, typer.Option("--limit", min=1, max=10**9, help="Only this many of the newest.")
    ] = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """List stored runs, newest first."""
    from farm.cli.execution import open_runs
    from farm.cli.terminal import out, print_json, printable, table
    from farm.model.filters import RunFilter
    from farm.store.summaries import summarize_runs

    if address:
        from farm.client.remote import connect

        with connect(address, token_file) as head:
            summaries = head.runs(limit)
    else:
        with open_runs(None, None, []) as store:
            summaries = summarize_runs(store, RunFilter(limit=limit))
    if as_json:
        print_json([summary.model_dump(mode="json") for summary in summaries])
        return
    listing = table("run", "started", "state", "jobs", "results", "what", numeric=("jobs",))
    for each in summaries:
        what = [each.kind if each.kind != "measure" else "", each.title, f"({each.schedule})" if each.schedule else ""]
        listing.add_row(
            printable(each.run),
            f"{each.created_at.astimezone():%Y-%m-%d %H:%M}",
            each.state,
            f"{each.done}/{each.total}",
            ", ".join(f"{count} {status}" for status, count in each.statuses.items()),
            printable(" ".join(filter(None, what))),
        )
    out.print(listing if summaries else "No runs yet. `farm submit --suite smoke` makes one.")


@app.command()
def show(
    run: o.RunReference = "latest",
    adapter: o.Adapters = None,
    samples: Annotated[bool, typer.Option("--samples", help="With --json, include every raw sample.")] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Show a stored run's results. The exit code is the one that the run earned."""
    from farm.cli.execution import open_runs
    from farm.cli.result_view import finish
    from farm.model.filters import matches
    from farm.store.results import load_results
    from farm.store.runs import find_run

    with open_runs(address, token_file, [run]) as store:
        found = find_run(store, run)
        results = load_results(store, found.run, samples=samples and as_json)
    if adapter:
        present = {result.adapter.id: result.adapter for result in results}
        wanted = {name for name, each in present.items() if any(matches(each, selector) for selector in adapter)}
        if not wanted:
            raise InputError(f"no adapter of run {found.run} matches {' or '.join(adapter)}")
        results = [result for result in results if result.adapter.id in wanted]
    finish(found, results, as_json)
