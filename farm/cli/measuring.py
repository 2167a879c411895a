"""Commands that measure for a kernel's author: run, tune and peers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.model.request import Request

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
    from farm.cli.watching import changes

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
    from farm.workers.child import Worker

    # The worker loads wgpu while this process reads the cases.
    with Worker() as worker:
        from farm.cli.execution import make_folder
        from farm.cli.progress import progress_bar
        from farm.cli.result_view import exit_code, print_dry_run, show_results
        from farm.cli.terminal import warn
        from farm.engine.local import run_locally
        from farm.engine.preparing import prepare
        from farm.store.database import Store
        from farm.store.results import load_results

        prepared = prepare(request)
        warn(prepared.warnings)
        if dry_run:
            print_dry_run(prepared, as_json)
            return 0
        make_folder(save_tensors)
        with Store() as store:
            with progress_bar() as progress:
                finished = run_locally(store, prepared, progress, save_tensors, worker)
            results = load_results(store, finished.run, samples=as_json)
    show_results(finished, results, as_json)
    return exit_code(finished, results)


@app.command()
def tune(
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    kernels: o.Kernels = None,
    export: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Write the winners to a JSON file.")
    ] = None,
    budget: o.Budget = None,
    timeout: o.Timeout = 900,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Find each case's fastest variant and tunables on each adapter, for `submit --tuned`."""
    import json

    from farm.cli.execution import execute, fetch_winners
    from farm.cli.result_view import exit_code, run_document
    from farm.cli.terminal import print_json, warn
    from farm.cli.tuning_view import show_winners
    from farm.engine.preparing import prepare_tune
    from farm.engine.winners import describe_winners
    from farm.model.result import warnings_of

    prepared = prepare_tune(o.build_request(paths, suite, op, case, adapter, kernels, budget=budget, timeout=timeout))
    warn(prepared.warnings)
    finished, results = execute(prepared, address=address, token_file=token_file)
    warn(warnings_of(results))
    winners = fetch_winners(prepared, address, token_file)
    described = {"cases": [describe_winners(per_case) for per_case in winners]}
    if as_json:
        print_json({**run_document(finished, results), **described})
    else:
        show_winners(winners, results)
    try:
        if export:
            export.write_text(json.dumps(described, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise FarmError(f"{export}: {error.strerror}; the winners are stored, so a repeat is quick") from error
    raise typer.Exit(0 if winners and not results and finished.state == "done" else exit_code(finished, results))


@app.command()
def peers(
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    kernels: o.Kernels = None,
    peer: Annotated[
        list[str] | None,
        typer.Option("--peer", metavar="NAME", help="Only torch, torch-compile, cupy or onnxruntime. Repeatable."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Time our kernels beside PyTorch, CuPy and ONNX Runtime on one card of this machine."""
    from farm.cli.peer_view import show_peers
    from farm.cli.progress import progress_bar
    from farm.cli.result_view import exit_code
    from farm.cli.terminal import warn
    from farm.engine.local import run_locally
    from farm.engine.peers import installed_peers, run_peers
    from farm.engine.preparing import prepare
    from farm.store.database import Store
    from farm.store.results import load_results

    names = installed_peers(peer or [])
    prepared = prepare(o.build_request(paths, suite, op, case, adapter, kernels))
    warn(prepared.warnings)
    with Store() as store, progress_bar() as progress:
        finished = run_locally(store, prepared, progress)
        ours = load_results(store, finished.run)
    if finished.state != "done":
        raise FarmError(f"run {finished.run} is {finished.state}, so no peer was timed")
    with progress_bar() as progress:
        theirs = run_peers(prepared, ours[0].adapter, names, progress)
    show_peers(finished, ours, theirs, as_json)
    raise typer.Exit(exit_code(finished, ours))
