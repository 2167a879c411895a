"""Commands that find, show and remove stored runs, and that copy the store."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import using
from farm.model.errors import InputError

if TYPE_CHECKING:
    from farm.store.summaries import RunSummary

app = typer.Typer()


@app.command()
def runs(
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only this many of the newest.")] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="With this tag; a KEY alone takes any value. Repeatable."),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="WORDS", help="With this in the title.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Submitted by this user.")] = None,
    commit: Annotated[str | None, typer.Option(metavar="HASH", help="Of kernels at this commit, or its start.")] = None,
    kind: Annotated[str | None, typer.Option(metavar="measure|ab|tune", help="Of this kind.")] = None,
    state: Annotated[str | None, typer.Option("--state", metavar="STATE", help="Such as running or done.")] = None,
    schedule: Annotated[str | None, typer.Option(metavar="NAME", help="Made by this schedule.")] = None,
    since: Annotated[datetime | None, typer.Option(metavar="DATE", help="Such as 2026-03-01, in local time.")] = None,
    adapter: o.Adapters = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """List stored runs, newest first."""
    from farm.cli.table import Table
    from farm.cli.terminal import format_moment, print_json, say, show_table
    from farm.model.filters import RunFilter
    from farm.model.request import from_options

    given = {"limit": limit, "tag": tag, "title": title, "user": user, "commit": commit, "kind": kind, "state": state}
    start = since and since.replace(tzinfo=datetime.now().astimezone().tzinfo)
    wanted = from_options(RunFilter, {**given, "schedule": schedule, "since": start, "adapter": adapter}, o.flag)
    with using(address, token_file) as farm:
        summaries = farm.runs(wanted)
    if as_json:
        print_json([summary.model_dump(mode="json") for summary in summaries])
        return
    if not summaries:
        say("No run matches." if wanted.model_fields_set else "No runs yet. `farm submit` makes one.")
        return
    table = Table("run", "started", "by", "state", "jobs", "results", numeric=["jobs"], notes="what")
    for each in summaries:
        statuses = ", ".join(f"{count} {status}" for status, count in each.statuses.items())
        cells = (format_moment(each.created_at), each.user or "", each.state, f"{each.done}/{each.total}", statuses)
        table.add(each.run, *cells, notes=[_what(each)])
    show_table(table)


@app.command()
def show(
    run: o.RunReference = "latest",
    adapter: o.Adapters = None,
    op: o.Ops = None,
    case: o.Cases = None,
    full: Annotated[bool, typer.Option("--full", help="A row for every case, however many there are.")] = False,
    samples: Annotated[bool, typer.Option("--samples", help="With --json, include every raw sample.")] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Show a stored run's results.

    The exit code is the one that the run earned.
    """
    from farm.cli.result_view import finish
    from farm.model.filters import CaseFilter, matches
    from farm.model.names import as_ids
    from farm.model.spelling import suggestion

    with using(address, token_file, runs=[run]) as farm:
        found = farm.progress(run).run
        results = farm.results(found.run, samples=samples and as_json)
    if adapter:
        present = {result.adapter.id: result.adapter for result in results}
        selectors = as_ids(adapter, present.values())
        wanted = {name for name, each in present.items() if any(matches(each, selector) for selector in selectors)}
        if not wanted:
            raise InputError(f"no adapter of run {found.run} matches {' or '.join(adapter)}")
        results = [result for result in results if result.adapter.id in wanted]
    if op:
        ops = {result.op.casefold(): result.op for result in results}
        if absent := [name for name in op if name.casefold() not in ops]:
            raise InputError(f"--op: run {found.run} has no {absent[0]!r}; {suggestion(absent[0], ops.values())}")
        results = [result for result in results if result.op.casefold() in map(str.casefold, op)]
    if case:
        results = CaseFilter(cases=case).among(results, f"run {found.run}")
    finish(found, results, as_json, in_full=full or bool(op or case))


@app.command()
def delete(
    references: Annotated[list[str], typer.Argument(metavar="RUN...", help="Ids, unique prefixes or `latest~N`.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    with_baselines: Annotated[
        bool, typer.Option("--with-baselines", help="Also delete the baselines that were accepted from them.")
    ] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Remove runs and their results for good."""
    from farm.cli.terminal import err, print_json, say
    from farm.model.printable import printable

    with using(address, token_file) as farm:
        if not yes:
            # What is confirmed is what goes, even if `latest` moves meanwhile.
            references = [farm.progress(each).run.run for each in references]
            if not err.is_terminal:
                raise InputError(f"this would delete {', '.join(references)} for good; add --yes to do it")
            if not typer.confirm(printable(f"Delete {', '.join(references)} for good?"), err=True):
                raise InputError("nothing was deleted")
        deleted = farm.delete(references, with_baselines=with_baselines)
    if as_json:
        print_json([run.model_dump(mode="json") for run in deleted])
    else:
        for run in deleted:
            say(f"Deleted {run.run} ({run.title})")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write the copy.")],
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Copy the whole store into one file.

    This is safe while runs are going.
    """
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        farm.backup(file)
    say(f"Wrote {file}")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `farm backup`.")],
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Put a backup in the place of this home's store.

    Stop the head first. The store that is replaced is kept beside it.
    """
    from farm.cli.terminal import say
    from farm.client.local_head import local_head, sole_head
    from farm.model.paths import store_path
    from farm.store import backups

    if address or local_head():
        where = f"{address} names a head" if address else "a head is serving this home"
        raise InputError(f"{where}: stop it, then restore on its machine, with no --address or FARM_ADDRESS")
    with sole_head():
        kept = backups.restore(file, store_path())
    say(f"Restored {store_path()} from {file}." + (f" The store that it replaces is {kept}" if kept else ""))


def _what(run: "RunSummary") -> str:
    parts = [run.kind if run.kind != "measure" else "", run.title, f"({run.schedule})" if run.schedule else ""]
    parts += [f"{key}={value}" for key, value in run.tags.items()]
    parts += [f"at {run.commit[:8]}{' with changes' * run.dirty}"] if run.commit else []
    return " ".join(filter(None, parts))
