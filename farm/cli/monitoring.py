"""Commands for metrics, schedules and deployment."""

import typer

app = typer.Typer()
