"""Commands that measure without Ray."""

import typer

app = typer.Typer()
