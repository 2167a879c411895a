"""Commands that put results into files, or take them out: report, repro, export and import."""

from pathlib import Path
from typing import Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import using

app = typer.Typer()

Runs = Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Ids or unique prefixes; default `latest`.")]


@app.command()
def report(
    runs: Runs = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it.")] = Path(
        "report.html"
    ),
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Write one HTML file with charts of the runs' latest results.

    It needs no network.
    """
    from farm.cli.terminal import note
    from farm.reports.output_file import write_whole

    runs = runs or ["latest"]
    with using(address, token_file, runs=runs) as farm:
        write_whole(output, farm.report(runs).encode())
    note(f"Wrote {output}", None)


@app.command()
def repro(
    run: o.RunReference = "latest",
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR|FILE", help="A new folder, or a .zip file.")
    ] = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Bundle one result for a driver bug report.

    Its script needs only wgpu and NumPy.
    """
    from farm.cli.terminal import note, warn
    from farm.client.bundling import bundle
    from farm.model.filters import CaseFilter

    with using(address, token_file, runs=[run], needs_queue=True) as farm:
        output, warnings = bundle(farm, run, CaseFilter(ops=op or [], cases=case or [], adapters=adapter or []), output)
    warn(warnings)
    note(f"Wrote {output}; its README.md says how to run it.", None)


@app.command()
def export(
    runs: Runs = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="*.json, *.json.gz or *.csv; default stdout.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="One row per result, which cannot be imported.")] = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Write whole runs for `farm import`, or their results as CSV."""
    from farm.cli.terminal import note
    from farm.reports.output_file import write_whole

    runs = runs or ["latest"]
    suffix = output.suffix.lower() if output else ""
    with using(address, token_file, runs=runs) as farm:
        content = farm.export_csv(runs) if as_csv or suffix == ".csv" else farm.export_runs(runs)
    if output:
        write_whole(output, content, gzipped=suffix == ".gz")
        note(f"Wrote {output}", None)
    else:
        typer.echo(content, nl=False)


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="From `farm export`.")],
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Add exported runs to the farm.

    Importing a file twice changes nothing.
    """
    from farm.cli.terminal import print_json, say
    from farm.reports.archive import read_archives

    archive = read_archives(files)
    with using(address, token_file) as farm:
        imported = farm.import_runs(archive)
    if as_json:
        print_json([each.model_dump() for each in imported])
    else:
        for each in imported:
            say(f"{each.run} {each.outcome}")
