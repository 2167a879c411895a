"""Commands that go through Ray or a head."""

import typer

app = typer.Typer()
