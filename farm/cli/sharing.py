"""Commands that put results into files, or take them out: report, repro, export and import."""

from pathlib import Path
from typing import Annotated

import typer

from farm.cli import options as o

app = typer.Typer()

Runs = Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Ids or unique prefixes; default `latest`.")]


@app.command()
def report(
    runs: Runs = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("report.html"),
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Write one HTML file with charts of the runs' latest results. It needs no network."""
    from farm.cli.execution import open_runs
    from farm.reports.html.page import write_report

    runs = runs or ["latest"]
    with open_runs(address, token_file, runs) as store:
        write_report(store, runs, output)
    typer.echo(f"Wrote {output}", err=True)


@app.command()
def repro(
    run: o.RunReference = "latest",
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="A new folder, or a .zip file.")
    ] = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """Bundle one result for a driver bug report, with a script that needs only wgpu and NumPy."""
    from farm.cli.execution import open_runs
    from farm.cli.terminal import warn
    from farm.model.filters import CaseFilter
    from farm.reports.repro import choose_result, default_folder, write_repro
    from farm.store.results import load_results
    from farm.store.runs import find_run

    with open_runs(address, token_file, [run]) as store:
        found = find_run(store, run).run
        results = load_results(store, found)
        result = choose_result(
            CaseFilter(ops=op or [], cases=case or [], adapters=adapter or []).among(results, f"run {found}")
        )
        output = output or default_folder(result)
        warn(write_repro(store, result, results, output))
    typer.echo(f"Wrote {output}; its README.md says how to run it.", err=True)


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
    from farm.cli.execution import open_runs
    from farm.reports.archive import export_archive
    from farm.reports.csv_export import export_csv
    from farm.reports.output_file import write_whole

    runs = runs or ["latest"]
    suffix = output.suffix.lower() if output else ""
    with open_runs(address, token_file, runs) as store:
        content = export_csv(store, runs) if as_csv or suffix == ".csv" else export_archive(store, runs)
    if output:
        write_whole(output, content, gzipped=suffix == ".gz")
        typer.echo(f"Wrote {output}", err=True)
    else:
        typer.echo(content, nl=False)


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="From `farm export`.")],
    as_json: o.Json = False,
) -> None:
    """Add exported runs to this store. Importing a file twice changes nothing."""
    from farm.cli.terminal import print_json, printable
    from farm.reports.archive import import_archives
    from farm.store.database import Store

    with Store() as store:
        outcomes = import_archives(store, files)
    if as_json:
        print_json([{"run": run, "outcome": outcome} for run, outcome in outcomes])
    else:
        for run, outcome in outcomes:
            typer.echo(printable(f"{run} {outcome}"))
