"""Commands for authors of operators and cases."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from farm.cli import case_files, options
from farm.model.errors import InputError

app = typer.Typer()
app.add_typer(case_files.app)


@app.command()
def new(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="OP", help="The operator's name, or a path that ends in it. A built-in's family is copied."
        ),
    ],
    shader: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the folder round this WGSL module, which stays as it is.")
    ] = None,
    entry: Annotated[str | None, typer.Option(metavar="NAME", help="Its entry point, if it has several.")] = None,
) -> None:
    """Start an operator's folder: a reference, a shader and cases."""
    from farm.cases.scaffold import create_operator
    from farm.cli.terminal import say, say_unbroken

    folder, files = create_operator(folder, shader, entry)
    for name in files:
        say(f"Wrote {folder / name}")
    if shader:
        say("The grid, the bindings and the uniforms in op.py are guessed from the shader's names: check them.")
    say_unbroken(f"Next: farm run --kernels {shlex.quote(str(folder))} --watch")


@app.command("ops")
def operators(
    ops: options.Ops = None,
    kernels: options.Kernels = None,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """List the operators, with their tensors.

    With --op, also their attributes and variants.
    """
    from farm.cases.catalogue import list_operators, overview
    from farm.cli.terminal import print_json, say
    from farm.workers.isolation import isolated

    listings = isolated(list_operators, kernels, ops or [], timeout_s=timeout)
    if as_json:
        print_json([listing.model_dump() for listing in listings])
    else:
        lines = (line for listing in listings for line in listing.lines()) if ops else overview(listings)
        for line in lines:
            say(line)


@app.command()
def shader(
    paths: options.Paths = None,
    suite: options.Suite = None,
    ops: options.Ops = None,
    cases: options.Cases = None,
    adapters: options.Adapters = None,
    kernels: options.Kernels = None,
    runtimes: options.Runtimes = None,
    icds: options.Icds = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the one that would run.")] = None,
    tunables: Annotated[
        list[str] | None, typer.Option("--tunable", metavar="NAME=VALUE", help="Set a tunable. Repeatable.")
    ] = None,
    step: Annotated[int | None, typer.Option(metavar="N", min=1, help="Print only this step's shader.")] = None,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """Print the plan and the rendered WGSL of the first case selected."""
    from farm.cli.terminal import note, print_json
    from farm.engine.embedded import best_offers
    from farm.engine.rendering import render_first_job
    from farm.workers.child import Child
    from farm.workers.isolation import isolated

    with Child() as child:
        request = options.request_of(paths, suite, ops, cases, adapters, kernels, timeout_s=timeout)
        prepared = options.read_files(request, child=child)
        offer, *_ = best_offers(child, request.adapters, runtimes or [], icds or [])
        rendering = isolated(render_first_job, prepared, offer, variant, tunables or [], timeout_s=timeout, child=child)
    steps = rendering.program.steps
    if step is not None and (as_json or step > len(steps)):
        raise InputError(f"--step {step}: " + ("--json has every step" if as_json else f"the plan has {len(steps)}"))
    if as_json:
        print_json(rendering.describe())
    elif step is not None:
        typer.echo(steps[step - 1].wgsl, nl=False)
    else:
        typer.echo("\n".join(rendering.lines()))
    if (count := len({job.case_hash for job in prepared.submission.jobs})) > 1:
        note(f"That is the first of {count} cases; --case picks another.")
