"""Commands that list and show stored runs."""

import typer

app = typer.Typer()
