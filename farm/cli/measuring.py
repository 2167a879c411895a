"""Commands that measure for a kernel's author: run, tune and peers."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import listening, using
from farm.model.defaults import SEARCH_S, TUNING_TIMEOUT_S
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.model.request import Prepared, Request
    from farm.model.result import Result
    from farm.model.run import Run
    from farm.workers.child import Child

app = typer.Typer()
_started_early: list["Child"] = []


def start_worker_early() -> None:
    """For `farm run`, whose worker takes longer to load than the command line takes to be read."""
    _started_early.append(_new_worker())


def _new_worker() -> "Child":
    from farm.workers.child import Child

    return Child("farm.measure.measurer")


@app.command()
def run(
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    models: o.Models = None,
    dims: o.Dims = None,
    adapter: o.Adapters = None,
    runtimes: o.Runtimes = None,
    kernels: o.Kernels = None,
    icds: o.Icds = None,
    check_only: o.CheckOnly = False,
    dry_run: o.DryRun = False,
    save_tensors: o.SaveTensors = None,
    tuned: o.Tuned = False,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    title: o.Title = None,
    tags: o.Tags = None,
    watch: Annotated[bool, typer.Option("--watch", help="Run again whenever a kernel or case is saved.")] = False,
    as_json: o.Json = False,
) -> None:
    """Verify and time cases on one adapter here, without Ray."""
    selection = (paths, suite, op, case, adapter, kernels, title, tags)
    request = o.request_of(
        *selection,
        models=models,
        dims=dims,
        check_only=check_only,
        tuned=tuned,
        runtimes=runtimes,
        budget_s=budget,
        timeout_s=timeout,
    )
    if not watch:
        raise typer.Exit(_run_once(request, icds or [], dry_run, save_tensors, as_json))
    from farm.cli.terminal import note
    from farm.cli.watching import changes

    watched = [*request.paths, *request.models, *([kernels] if kernels else [])]
    if not watched:
        raise InputError("--watch needs something to watch: give --kernels or a case file")
    for _ in changes(watched):
        try:
            _run_once(request, icds or [], dry_run, save_tensors, as_json)
        except FarmError as error:
            note(f"error: {error}", "red")
        note("Waiting for a change; Ctrl-C ends.")


def _run_once(request: "Request", icds: list[Path], dry_run: bool, save_tensors: Path | None, as_json: bool) -> int:
    # The worker loads its runtime while this process loads the engine.
    with _started_early.pop() if _started_early else _new_worker() as child:
        from farm.cli.result_view import exit_code, print_dry_run, show_results

        prepared = o.read_files(request, child=child)
        if dry_run:
            print_dry_run(prepared, as_json)
            return 0
        finished, results = _run_here(prepared, child, icds, save_tensors, samples=as_json)
    show_results(finished, results, as_json)
    return exit_code(finished, results)


def _run_here(
    prepared: "Prepared", child: "Child | None", icds: list[Path], save_tensors: Path | None, *, samples: bool
) -> tuple["Run", list["Result"]]:
    from farm.cli.terminal import note
    from farm.client.local import LocalFarm
    from farm.client.running import run_locally
    from farm.store.database import Store

    with Store() as store, LocalFarm(store) as farm:
        note(f"Using {farm.place}")
        with listening() as listener:
            finished = run_locally(store, prepared, listener, save_tensors, icds=icds, child=child)
        return finished, farm.results(finished.run, samples=samples)


@app.command()
def tune(
    paths: o.Paths = None,
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    models: o.Models = None,
    dims: o.Dims = None,
    adapter: o.Adapters = None,
    runtimes: o.Runtimes = None,
    kernels: o.Kernels = None,
    export: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Write the winners to a JSON file.")
    ] = None,
    search: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help=f"How long to search for each case. Default: {SEARCH_S:g}, or all of a few."
        ),
    ] = None,
    budget: o.Budget = None,
    timeout: o.Timeout = TUNING_TIMEOUT_S,
    title: o.Title = None,
    tags: o.Tags = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Find each case's fastest variant and tunables.

    Each adapter's winners are stored, for `farm submit --tuned`.
    """
    import json

    from farm.cli.result_view import exit_code, run_document
    from farm.cli.terminal import print_json, warn
    from farm.cli.tuning_view import show_winners
    from farm.client.running import carry_out
    from farm.engine.winners import describe_winners
    from farm.model.result import warnings_of

    what = {"models": models, "dims": dims, "search_s": search}
    request = o.request_of(
        paths,
        suite,
        op,
        case,
        adapter,
        kernels,
        title,
        tags,
        runtimes=runtimes,
        budget_s=budget,
        timeout_s=timeout,
        **what,
    )
    prepared = o.read_files(request, tune=True)
    with using(address, token_file, needs_queue=True) as farm:
        with listening() as listener:
            finished = carry_out(farm, prepared, listener)
        results, winners = farm.results(finished.run), farm.winners(prepared.submission.jobs)
    warn(warnings_of(results))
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
    runtimes: o.Runtimes = None,
    kernels: o.Kernels = None,
    peer: Annotated[
        list[str] | None,
        typer.Option("--peer", metavar="NAME", help="Only torch, torch-compile, cupy or onnxruntime. Repeatable."),
    ] = None,
    title: o.Title = None,
    tags: o.Tags = None,
    as_json: o.Json = False,
) -> None:
    """Time our kernels beside PyTorch, CuPy and ONNX Runtime.

    It uses one card of this machine.
    """
    from farm.cli.peer_view import show_peers
    from farm.cli.result_view import exit_code
    from farm.engine.peers import installed_peers, run_peers

    names = installed_peers(peer or [])
    prepared = o.read_files(o.request_of(paths, suite, op, case, adapter, kernels, title, tags, runtimes=runtimes))
    finished, ours = _run_here(prepared, None, [], None, samples=False)
    if finished.state != "done":
        raise FarmError(f"run {finished.run} is {finished.state}, so no peer was timed")
    with listening() as listener:
        waiting = partial(listener.tell, "waiting for the card, which another process is using")
        theirs = run_peers(prepared, ours[0].adapter, names, listener.advance, waiting)
    show_peers(finished, ours, theirs, as_json)
    raise typer.Exit(exit_code(finished, ours))
