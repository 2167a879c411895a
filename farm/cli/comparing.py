"""Commands that judge and share stored results."""

import typer

app = typer.Typer()
