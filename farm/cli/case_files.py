"""`farm cases`: commands that work on case files. None of them needs a GPU."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from farm.cli import options

app = typer.Typer(name="cases", help="Check case files, or derive them from a model.", no_args_is_help=True)


@app.command()
def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CASES]...", help="Case files or folders. Default: the shipped and --kernels cases."),
    ] = None,
    ops: options.Ops = None,
    kernels: options.Kernels = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """List everything that is wrong with case files."""
    from farm.cases.audit import audit_files
    from farm.cli.terminal import counted, say, warn
    from farm.workers.isolation import isolated

    audit = isolated(audit_files, paths or [], ops or [], kernels, timeout_s=timeout)
    if as_json:
        typer.echo(json.dumps(audit.describe(), indent=2))
    else:
        for file in audit.files:
            say(f"{file.path}: {file.op}, {counted(file.cases, 'case')}")
    warn(audit.conclude(strict=strict))


@app.command()
def schema() -> None:
    """Print the JSON Schema of a case file, for an editor."""
    from farm.cases.schema import case_file_schema

    typer.echo(json.dumps(case_file_schema(), indent=2))


@app.command("from-model")
def from_model(
    model: Annotated[Path, typer.Argument(metavar="FILE", help="An ONNX model. Its weights are not needed.")],
    dimensions: options.Dims = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Default: the model's name and `-cases`.")
    ] = None,
    kernels: options.Kernels = None,
    force: Annotated[bool, typer.Option("--force", help="Replace case files that are there already.")] = False,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """Write cases with a model's own shapes and attributes."""
    from farm.cases.from_model.derive import derive_cases
    from farm.cases.from_model.nodes import NO_OPERATOR
    from farm.cli.terminal import counted, say
    from farm.model.errors import FarmError
    from farm.workers.isolation import isolated

    folder = output or Path(f"{model.stem}-cases")
    derive = partial(derive_cases, model, dimensions or [], kernels, folder, overwrite=force)
    written, uncovered = isolated(derive, timeout_s=timeout)
    if as_json:
        lists = {"written": [each._asdict() for each in written], "uncovered": [each._asdict() for each in uncovered]}
        typer.echo(json.dumps(lists, indent=2))
    else:
        for file in written:
            counts = f"{counted(file.cases, 'case')} from {counted(file.nodes, 'node')}"
            say(" ".join([f"Wrote {file.path}: {counts}.", *file.notes]))
        for left in uncovered:
            if left.reason != NO_OPERATOR:
                say(f"Not covered: {left.op} ({left.nodes}): {left.reason}")
        if unknown := [f"{left.op} ({left.nodes})" for left in uncovered if left.reason == NO_OPERATOR]:
            say(f"Not covered, for want of an operator: {', '.join(unknown)}")
    if not written:
        raise FarmError(f"{model}: no node could be made a case; add operators with --kernels DIR")
