"""Commands for authors of operators and cases."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from farm.cli import case_files, options

app = typer.Typer()
app.add_typer(case_files.app)


@app.command()
def new(
    folder: Annotated[
        Path, typer.Argument(metavar="OP", help="The operator's name, or a path that ends in it. A built-in is copied.")
    ],
) -> None:
    """Start an operator: a folder with a reference, a shader and cases."""
    from farm.cases.scaffold import create_operator

    folder, files = create_operator(folder)
    for name in files:
        typer.echo(f"Wrote {folder / name}")
    typer.echo(f"Next: farm run --kernels {shlex.quote(str(folder))} --watch")


@app.command()
def shader(
    paths: options.Paths = None,
    suite: options.Suite = None,
    ops: options.Ops = None,
    cases: options.Cases = None,
    adapters: options.Adapters = None,
    kernels: options.Kernels = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the one that would run.")] = None,
    tunables: Annotated[
        list[str] | None, typer.Option("--tunable", metavar="NAME=VALUE", help="Set a tunable. Repeatable.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the plan and the rendered WGSL of the first case selected."""
    from farm.cli.terminal import print_json, warn
    from farm.engine.preparing import prepare
    from farm.engine.rendering import render_first_job

    prepared = prepare(options.build_request(paths, suite, ops, cases, adapters, kernels))
    warn(prepared.warnings)
    rendering = render_first_job(prepared, variant, tunables or [])
    if as_json:
        print_json(rendering.describe())
    else:
        typer.echo("\n".join(rendering.lines()))
    if (count := len({job.case_hash for job in prepared.submission.jobs})) > 1:
        typer.echo(f"That is the first of {count} cases; --case picks another.", err=True)
