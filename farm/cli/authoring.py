"""Commands for authors of operators and cases."""

import typer

app = typer.Typer()
