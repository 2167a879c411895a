"""Commands that measure for a kernel's author: run, tune and peers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.runs.request import Request

app = typer.Typer()


@app.command()
def run(
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    kernels: o.Kernels = None,
    check_only: o.CheckOnly = False,
    dry_run: o.DryRun = False,
    save_tensors: o.SaveTensors = None,
    tuned: o.Tuned = False,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    watch: Annotated[bool, typer.Option("--watch", help="Run again whenever a kernel or case is saved.")] = False,
    as_json: o.Json = False,
) -> None:
    """Verify and time cases on one adapter of this machine, without Ray."""
    request = o.build_request(
        paths, suite, op, case, adapter, kernels, check_only=check_only, tuned=tuned, budget=budget, timeout=timeout
    )
    if not watch:
        raise typer.Exit(_run_once(request, dry_run, save_tensors, as_json))
    from farm.cli.terminal import err, printable
    from farm.runs.watching import changes

    watched = [*request.paths, *([kernels] if kernels else [])]
    if not watched:
        raise InputError("--watch needs something to watch: give --kernels or a case file")
    for _ in changes(watched):
        try:
            _run_once(request, dry_run, save_tensors, as_json)
        except FarmError as error:
            err.print(printable(f"error: {error}"), style="red", soft_wrap=True)
        err.print("Waiting for a change; Ctrl-C ends.")


def _run_once(request: "Request", dry_run: bool, save_tensors: Path | None, as_json: bool) -> int:
    from farm.bench.worker import Worker

    # The worker loads wgpu while this process reads the cases.
    with Worker() as worker:
        from farm.cli.progress import progress_bar
        from farm.cli.result_view import exit_code, print_dry_run, show_results
        from farm.cli.terminal import warn
        from farm.runs.local import run_locally
        from farm.runs.request import prepare
        from farm.store.database import Store
        from farm.store.results import load_results

        prepared = prepare(request)
        warn(prepared.warnings)
        if dry_run:
            print_dry_run(prepared, as_json)
            return 0
        with Store() as store:
            with progress_bar() as progress:
                finished = run_locally(store, prepared, progress, save_tensors, worker)
            results = load_results(store, finished.run, samples=as_json)
    show_results(finished, results, as_json)
    return exit_code(finished, results)
