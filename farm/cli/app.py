"""The `farm` command: gathers the subcommands, and turns explained failures into exit codes."""

import os
import sys
from typing import Annotated

import typer

from farm import __version__
from farm.cli import authoring, cluster, comparing, measuring, monitoring, stored
from farm.model.errors import FarmError

app = typer.Typer(
    name="farm",
    help="Verify, time and compare WebGPU kernels on every adapter.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (cluster, measuring, stored, comparing, authoring, monitoring):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"farm {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Starting BLAS threads costs NumPy more time than anything here would win from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="farm")
    except FarmError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(error.exit_code)
