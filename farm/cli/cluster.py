"""Commands that go through Ray or a head."""

import typer

from farm.cli import machines, serving, submitting

app = typer.Typer()
for commands in (submitting, serving, machines):
    app.add_typer(commands.app)
