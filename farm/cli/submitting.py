"""Commands that start, follow and stop runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.cli.farms import listening, note_page, using
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.model.request import Request
    from farm.model.run import Run

app = typer.Typer()

Detach = Annotated[bool, typer.Option("--detach", help="Leave the run to the head, and print its id.")]


@app.command()
def submit(
    paths: o.Paths = None,
    suite: o.Suite = None,
    ops: o.Ops = None,
    cases: o.Cases = None,
    adapters: o.Adapters = None,
    runtimes: o.Runtimes = None,
    kernels: o.Kernels = None,
    icds: o.Icds = None,
    check_only: o.CheckOnly = False,
    dry_run: o.DryRun = False,
    save_tensors: o.SaveTensors = None,
    shard: o.Shard = False,
    tuned: o.Tuned = False,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    title: o.Title = None,
    tags: o.Tags = None,
    detach: Detach = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Verify and time cases on every adapter.

    They run on the farm if there is one, and else on this machine.
    """
    selection = (paths, suite, ops, cases, adapters, kernels, title, tags)
    flags = {"check_only": check_only, "shard": shard, "tuned": tuned}
    request = o.request_of(*selection, runtimes=runtimes, budget_s=budget, timeout_s=timeout, **flags)
    _submit(request, icds, dry_run, save_tensors, detach, address, token_file, as_json)


@app.command()
def model(
    models: Annotated[list[Path], typer.Argument(metavar="FILE...", help="ONNX models. Their weights are not needed.")],
    dims: o.Dims = None,
    adapters: o.Adapters = None,
    runtimes: o.Runtimes = None,
    kernels: o.Kernels = None,
    icds: o.Icds = None,
    check_only: o.CheckOnly = False,
    dry_run: o.DryRun = False,
    save_tensors: o.SaveTensors = None,
    shard: o.Shard = False,
    tuned: o.Tuned = False,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    title: o.Title = None,
    tags: o.Tags = None,
    detach: Detach = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Time whole models on every adapter, as unfused kernels."""
    selection = (None, None, None, None, adapters, kernels, title, tags)
    flags = {"models": models, "dims": dims, "check_only": check_only, "shard": shard, "tuned": tuned}
    request = o.request_of(*selection, runtimes=runtimes, budget_s=budget, timeout_s=timeout, **flags)
    _submit(request, icds, dry_run, save_tensors, detach, address, token_file, as_json)


def _submit(
    request: "Request",
    icds: list[Path] | None,
    dry_run: bool,
    save_tensors: Path | None,
    detach: bool,
    address: str | None,
    token_file: Path | None,
    as_json: bool,
) -> None:
    from farm.cli.result_view import finish, print_dry_run
    from farm.client.protocol import run_page
    from farm.client.running import carry_out, start

    prepared = o.read_files(request)
    if dry_run:
        print_dry_run(prepared, as_json)
        return
    if detach:
        _check_detachable(address, save_tensors)
    with using(address, token_file, needs_queue=True, icds=icds) as farm:
        if detach:
            _print_detached(start(farm, prepared), as_json)
            return
        with listening() as listener:
            run = carry_out(farm, prepared, listener, save_tensors)
        note_page(farm, run_page(run.run))
        results = farm.results(run.run)
    finish(run, results, as_json)


@app.command()
def watch(
    reference: o.RunReference, address: o.Address = None, token_file: o.TokenFile = None, as_json: o.Json = False
) -> None:
    """Follow a run to its end. Ctrl-C leaves it running."""
    from farm.cli.result_view import finish
    from farm.client.running import follow

    with using(address, token_file, runs=[reference], needs_queue=True) as farm:
        with listening() as listener:
            run = follow(farm, reference, listener)
        results = farm.results(run.run)
    finish(run, results, as_json)


@app.command()
def cancel(
    reference: o.RunReference, address: o.Address = None, token_file: o.TokenFile = None, as_json: o.Json = False
) -> None:
    """Stop a run. Its results stay, and it can be resumed."""
    from farm.cli.terminal import print_json, say

    with using(address, token_file, runs=[reference], needs_queue=True) as farm:
        run = farm.cancel(reference)
    if as_json:
        print_json(run.model_dump(mode="json"))
    else:
        say(f"Run {run.run} is {run.state}.")


@app.command()
def resume(
    reference: o.RunReference,
    icds: o.Icds = None,
    save_tensors: o.SaveTensors = None,
    detach: Detach = False,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Do the jobs of a run that have no result yet."""
    from farm.cli.result_view import finish
    from farm.client.running import make_folder, see_through

    if detach:
        _check_detachable(address, save_tensors)
    make_folder(save_tensors)
    with using(address, token_file, runs=[] if detach else [reference], needs_queue=True, icds=icds) as farm:
        run = farm.resume(reference, save_tensors=save_tensors is not None)
        if detach:
            _print_detached(run, as_json)
            return
        with listening() as listener:
            run = see_through(farm, run.run, listener, save_tensors)
        results = farm.results(run.run)
    finish(run, results, as_json)


def _check_detachable(address: str | None, save_tensors: Path | None) -> None:
    from farm.client.local_head import local_head

    if save_tensors:
        raise InputError("--save-tensors has to wait for the run, so it cannot go with --detach")
    if not (address or local_head()):
        raise FarmError("--detach needs a head to leave the run with: start `farm serve`, or give --address")


def _print_detached(run: "Run", as_json: bool) -> None:
    from farm.cli.terminal import print_json, say

    if as_json:
        print_json({**run.model_dump(mode="json"), "results": []})
    else:
        say(run.run)
