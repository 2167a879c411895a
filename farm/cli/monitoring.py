"""Commands for metrics, schedules and deployment."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from farm.cli import options as o
from farm.cli import scheduling
from farm.cli.farms import using
from farm.model.errors import InputError

app = typer.Typer()
app.add_typer(scheduling.app, name="schedule")


@app.command()
def metrics(
    history: Annotated[
        bool,
        typer.Option("--history", help="Print the stored runs up to three hours ago, for promtool to backfill."),
    ] = False,
    days: Annotated[float | None, typer.Option(min=0, help="With --history: only the last so many days.")] = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Print what /metrics serves to Prometheus, once."""
    from farm.reports.metrics.backfill import RECENT_HOURS

    if days is not None and not history:
        raise InputError("--days needs --history")
    with using(address, token_file) as farm:
        if history:
            farm.write_metric_history(sys.stdout.buffer, 0 if days is None else time.time() - days * 86400)
            typer.echo(
                f"The last {RECENT_HOURS} hours are left out, because Prometheus must not be backfilled over them.",
                err=True,
            )
        else:
            sys.stdout.buffer.write(farm.metrics())


@app.command()
def deploy(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that differ.")] = False,
) -> None:
    """Write out the dashboards, the alerts and the deploy files."""
    from farm.cli.terminal import say, say_unbroken
    from farm.head.deployment import write_deployment

    write_deployment(folder, force)
    say(f"Wrote {folder / 'deploy'}, {folder / 'grafana'} and a copy of the package to build images from.")
    say(f"To start a farm, run this in {folder / 'deploy'}:")
    say_unbroken("  GRAFANA_PASSWORD=... docker compose --profile nvidia up --build --wait")
    say("For AMD or Intel cards, the profile is mesa.")
