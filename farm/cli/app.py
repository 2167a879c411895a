"""The `farm` command: gathers the subcommands, and turns explained failures into exit codes."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from farm import __version__
from farm.cli import (
    authoring,
    bisecting,
    comparing,
    guests,
    history,
    machines,
    measuring,
    monitoring,
    serving,
    sharing,
    stored,
    submitting,
)
from farm.cli.help import use_plain_help
from farm.model.errors import FarmError, InputError

app = typer.Typer(
    name="farm",
    help="Verify, time and compare WebGPU kernels on every adapter.",
    epilog="`farm COMMAND --help` gives a command's options, and examples of it.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    submitting,
    serving,
    machines,
    guests,
    measuring,
    stored,
    comparing,
    bisecting,
    history,
    sharing,
    authoring,
    monitoring,
):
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


use_plain_help(app)


def main() -> None:
    # Starting BLAS threads costs NumPy more time than anything here would win from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects come from imports and last to the end, so looking for garbage among them only slows a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        _refuse_broken_text(sys.argv[1:])
        if sys.argv[1:2] == ["run"] and "--help" not in sys.argv:
            measuring.start_worker_early()
        app(prog_name="farm")
    except (FarmError, OSError) as error:
        from farm.cli.terminal import note

        # Left to Python, a full disk or a refused file would exit with 1, which means a finding.
        note(f"error: {error}", "red")
        sys.exit(error.exit_code if isinstance(error, FarmError) else FarmError.exit_code)


def _refuse_broken_text(arguments: list[str]) -> None:
    """Names go into the store and into JSON, which hold only text."""
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise InputError(f"{argument!a} is not UTF-8 text") from None
