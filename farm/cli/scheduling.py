"""`farm schedule`."""

from datetime import datetime
from typing import Annotated

import typer

from farm.cli import options

app = typer.Typer(help="Sweeps that the head runs by itself. Use on the head's machine.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The schedule's name.")]


@app.command()
def add(
    name: Name,
    paths: options.Paths = None,
    cron: Annotated[str | None, typer.Option(metavar="FIELDS", help='When to sweep, such as "0 2 * * *".')] = None,
    tz: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of --cron, such as Europe/Paris.")] = "UTC",
    on_new_driver: Annotated[
        bool, typer.Option("--on-new-driver", help="Also sweep an adapter when it appears with a new driver.")
    ] = False,
    suite: options.Suite = None,
    ops: options.Ops = None,
    cases: options.Cases = None,
    adapters: options.Adapters = None,
    kernels: options.Kernels = None,
    check_only: options.CheckOnly = False,
    shard: options.Shard = False,
    tuned: options.Tuned = False,
    budget: options.Budget = None,
    timeout: options.Timeout = None,
) -> None:
    """Add a schedule. It chooses what to measure as `farm submit` does."""
    from farm.cli.terminal import warn
    from farm.client.schedules import add_schedule
    from farm.store.database import Store

    flags = {"check_only": check_only, "shard": shard, "tuned": tuned}
    request = options.build_request(
        paths, suite, ops, cases, adapters, kernels, budget=budget, timeout=timeout, **flags
    )
    with Store() as store:
        schedule, warnings = add_schedule(store, name, request, cron, tz, on_new_driver)
        warn(warnings)
        typer.echo(f"Added {name}." + (f" It first fires at {_shown(schedule.next_at, tz)}." if cron else ""))
        _warn_without_head()


@app.command("list")
def list_(as_json: options.Json = False) -> None:
    """List the schedules, with their next firing and last success."""
    from farm.cli.terminal import out, print_json, printable, table
    from farm.client.schedules import schedule_statuses
    from farm.store.database import Store

    with Store() as store:
        statuses = schedule_statuses(store)
        if statuses:
            _warn_without_head()
    if as_json:
        return print_json([status.model_dump(mode="json") for status in statuses])
    if not statuses:
        return out.print("There are no schedules; `farm schedule add` makes one.")
    listing = table(
        "name", "when", "what", "state", "next", "last success", "last run", "findings", numeric=("findings",)
    )
    for each in statuses:
        when = ", ".join(filter(None, [each.cron, "new driver" if each.on_new_driver else None]))
        times = (_shown(moment, each.timezone) for moment in (each.next_at, each.last_success_at))
        what = printable(each.request.description)
        listing.add_row(each.name, when, what, each.state, *times, each.last_run or "-", str(each.open_findings))
    out.print(listing)
    for each in statuses:
        if each.last_error:
            out.print(printable(f"The last sweep of {each.name} failed: {each.last_error}"), style="red")
    return None


@app.command()
def pause(name: Name) -> None:
    """Stop a schedule from firing. A sweep in progress goes on."""
    from farm.client.schedules import pause_schedule
    from farm.store.database import Store

    with Store() as store:
        pause_schedule(store, name)
    typer.echo(f"Paused {name}.")


@app.command()
def resume(name: Name) -> None:
    """Let a paused schedule fire again."""
    from farm.client.schedules import resume_schedule
    from farm.store.database import Store

    with Store() as store:
        resume_schedule(store, name)
    typer.echo(f"Resumed {name}.")


@app.command()
def remove(name: Name) -> None:
    """Remove a schedule and its findings. Its runs stay."""
    from farm.store.database import Store
    from farm.store.schedules import remove_schedule

    with Store() as store:
        remove_schedule(store, name)
    typer.echo(f"Removed {name}.")


@app.command("run-now")
def run_now(name: Name) -> None:
    """Start a sweep now, or when the one in progress ends."""
    from farm.client.schedules import request_sweep
    from farm.store.database import Store

    with Store() as store:
        request_sweep(store, name)
        typer.echo(f"Asked for a sweep of {name}; `farm schedule list` shows its state.")
        _warn_without_head()


def _warn_without_head() -> None:
    from farm.cli.terminal import warn
    from farm.client.local_head import local_head
    from farm.model.paths import home

    if not local_head():
        warn([f"no head is serving {home()}, so nothing fires until `farm serve` runs there"])


def _shown(moment: datetime | None, timezone: str) -> str:
    from farm.client.cron import time_zone

    return f"{moment.astimezone(time_zone(timezone)):%Y-%m-%d %H:%M %Z}" if moment else "-"
