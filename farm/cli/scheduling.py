"""`farm schedule`."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import using

if TYPE_CHECKING:
    from farm.client.messages import ScheduleStatus

app = typer.Typer(help="Manage the sweeps that the head runs by itself.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The schedule's name.")]


@app.command()
def add(
    name: Name,
    paths: o.Paths = None,
    cron: Annotated[str | None, typer.Option(metavar="FIELDS", help='When to sweep, such as "0 2 * * *".')] = None,
    tz: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of --cron, such as Europe/Paris.")] = "UTC",
    on_new_driver: Annotated[
        bool, typer.Option("--on-new-driver", help="Also sweep an adapter when it appears with a new driver.")
    ] = False,
    suite: o.Suite = None,
    ops: o.Ops = None,
    cases: o.Cases = None,
    models: o.Models = None,
    dims: o.Dims = None,
    adapters: o.Adapters = None,
    runtimes: o.Runtimes = None,
    kernels: o.Kernels = None,
    check_only: o.CheckOnly = False,
    shard: o.Shard = False,
    tuned: o.Tuned = False,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    title: o.Title = None,
    tags: o.Tags = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Add a schedule. It chooses what to measure as `farm submit` does."""
    from farm.cli.terminal import say
    from farm.client.messages import NewSchedule
    from farm.client.opening import shares_files

    selection = (paths, suite, ops, cases, adapters, kernels, title, tags)
    flags = {"models": models, "dims": dims, "check_only": check_only, "shard": shard, "tuned": tuned}
    request = o.request_of(*selection, runtimes=runtimes, budget_s=budget, timeout_s=timeout, **flags)
    prepared = o.read_files(request)
    new = NewSchedule(name=name, cron=cron, timezone=tz, on_new_driver=on_new_driver, request=request.anchored())
    with using(address, token_file) as farm:
        if request.names_files and not shares_files(address, token_file):
            farm.upload(prepared.blobs)
            new = new.model_copy(update={"submission": prepared.submission})
        added = farm.add_schedule(new)
    say(f"Added {name}." + (f" It first fires at {_shown(added.next_at, tz)}." if cron else ""))
    if added.copied:
        say("The head has a copy of the files as they are now. To change them, remove it and add it again.")
    _warn_without_head(address)


@app.command("list")
def list_(address: o.Address = None, token_file: o.TokenFile = None, as_json: o.Json = False) -> None:
    """List the schedules, with their next firing and last success."""
    from farm.cli.terminal import print_json, say

    with using(address, token_file) as farm:
        statuses = farm.schedules()
    if statuses:
        _warn_without_head(address)
    if as_json:
        print_json([status.model_dump(mode="json") for status in statuses])
    elif statuses:
        _print_statuses(statuses)
    else:
        say("There are no schedules; `farm schedule add` makes one.")


@app.command()
def show(name: Name, address: o.Address = None, token_file: o.TokenFile = None, as_json: o.Json = False) -> None:
    """Show a schedule, with its latest sweeps and its open findings."""
    from farm.cli.table import Table
    from farm.cli.terminal import counted, print_json, say, say_message, show_table

    with using(address, token_file) as farm:
        detail = farm.schedule(name)
    _warn_without_head(address)
    if as_json:
        print_json(detail.model_dump(mode="json"))
        return
    _print_statuses([detail])
    request = detail.request
    if files := ", ".join(str(path) for path in (request.kernels, *request.paths, *request.models) if path):
        say(f"{'It runs a copy of' if detail.copied else 'Each sweep reads'} {files}")
    sweeps = Table("sweep started", "why", "state", "run", "confirmation")
    for each in detail.sweeps:
        started = _shown(each.started_at, detail.timezone)
        sweeps.add(started, each.reason, each.state, each.run or "", each.confirmation or "")
    say()
    if detail.sweeps:
        show_table(sweeps)
    else:
        say("It has not swept yet.")
    say()
    for finding in detail.findings:
        say_message(finding.description, "red")
    say(f"{counted(len(detail.findings), 'open finding')}.")


@app.command()
def pause(name: Name, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Stop a schedule from firing. A sweep in progress goes on."""
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        farm.pause_schedule(name)
    say(f"Paused {name}.")


@app.command()
def resume(name: Name, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Let a paused schedule fire again."""
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        farm.resume_schedule(name)
    say(f"Resumed {name}.")


@app.command()
def remove(name: Name, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Remove a schedule and its findings. Its runs stay."""
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        farm.remove_schedule(name)
    say(f"Removed {name}.")


@app.command("run-now")
def run_now(name: Name, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Start a sweep now, or when the one in progress ends."""
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        farm.run_schedule_now(name)
    say(f"Asked for a sweep of {name}; `farm schedule show {name}` shows its state.")
    _warn_without_head(address)


def _print_statuses(statuses: Sequence["ScheduleStatus"]) -> None:
    from farm.cli.table import Table
    from farm.cli.terminal import say_message, show_table

    table = Table("name", "state", "next", "last run", "findings", numeric=["findings"], notes="what and when")
    for each in statuses:
        triggers = [f'at "{each.cron}"' if each.cron else "", "on a new driver" if each.on_new_driver else ""]
        when = " and ".join(filter(None, triggers))
        success = f"; last success {_shown(each.last_success_at, each.timezone)}" if each.last_success_at else ""
        cells = (each.state, _shown(each.next_at, each.timezone), each.last_run or "-", str(each.open_findings))
        table.add(each.name, *cells, notes=[f"{each.request.description} {when}".strip() + success])
    show_table(table)
    for each in statuses:
        if each.last_error:
            say_message(f"The last sweep of {each.name} failed: {each.last_error}", "red")


def _warn_without_head(address: str | None) -> None:
    from farm.cli.terminal import warn
    from farm.client.local_head import local_head
    from farm.model.paths import home

    if not (address or local_head()):
        warn([f"no head is serving {home()}, so nothing fires until `farm serve` runs there"])


def _shown(moment: datetime | None, timezone: str) -> str:
    from farm.client.cron import time_zone

    return f"{moment.astimezone(time_zone(timezone)):%Y-%m-%d %H:%M %Z}" if moment else "-"
