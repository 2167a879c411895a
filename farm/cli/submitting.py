"""Commands that start, follow and stop runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options
from farm.cli.execution import execute, follow, make_folder, open_farm, see_through, submit_to
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.client.remote import HeadClient
    from farm.model.run import Run

app = typer.Typer()

Detach = Annotated[bool, typer.Option("--detach", help="Leave the run to the head, and print its id.")]


@app.command()
def submit(
    paths: options.Paths = None,
    suite: options.Suite = None,
    ops: options.Ops = None,
    cases: options.Cases = None,
    adapters: options.Adapters = None,
    kernels: options.Kernels = None,
    check_only: options.CheckOnly = False,
    dry_run: options.DryRun = False,
    save_tensors: options.SaveTensors = None,
    shard: options.Shard = False,
    tuned: options.Tuned = False,
    budget: options.Budget = None,
    timeout: options.Timeout = None,
    detach: Detach = False,
    address: options.Address = None,
    token_file: options.TokenFile = None,
    as_json: options.Json = False,
) -> None:
    """Verify and time cases on every adapter.

    They run on the farm if there is one, and else on this machine.
    """
    from farm.cli.result_view import finish, print_dry_run
    from farm.cli.terminal import warn
    from farm.engine.preparing import prepare

    selection = (paths, suite, ops, cases, adapters, kernels)
    prepared = prepare(
        options.build_request(
            *selection, check_only=check_only, shard=shard, tuned=tuned, budget=budget, timeout=timeout
        )
    )
    warn(prepared.warnings)
    if dry_run:
        print_dry_run(prepared, as_json)
    elif detach:
        with _head_to_detach_from(address, token_file, save_tensors) as head:
            _print_detached(submit_to(head, prepared, None), as_json)
    else:
        finish(*execute(prepared, address=address, token_file=token_file, save_tensors=save_tensors), as_json)


@app.command()
def watch(
    reference: options.RunReference,
    address: options.Address = None,
    token_file: options.TokenFile = None,
    as_json: options.Json = False,
) -> None:
    """Follow a run to its end. Ctrl-C leaves it running."""
    from farm.cli.result_view import finish

    with open_farm(address, token_file) as farm:
        run, results = follow(farm, farm.progress(reference).run.run, None)
    finish(run, results, as_json)


@app.command()
def cancel(
    reference: options.RunReference,
    address: options.Address = None,
    token_file: options.TokenFile = None,
    as_json: options.Json = False,
) -> None:
    """Stop a run. Its results stay, and it can be resumed."""
    from farm.cli.terminal import out, print_json, printable

    with open_farm(address, token_file) as farm:
        run = farm.cancel(reference)
    if as_json:
        print_json(run.model_dump(mode="json"))
    else:
        out.print(printable(f"Run {run.run} is {run.state}."))


@app.command()
def resume(
    reference: options.RunReference,
    save_tensors: options.SaveTensors = None,
    detach: Detach = False,
    address: options.Address = None,
    token_file: options.TokenFile = None,
    as_json: options.Json = False,
) -> None:
    """Do the jobs of a run that have no result yet."""
    from farm.cli.result_view import finish

    if detach:
        with _head_to_detach_from(address, token_file, save_tensors) as head:
            _print_detached(head.resume(reference), as_json)
        return
    make_folder(save_tensors)
    with open_farm(address, token_file) as farm:
        run = farm.resume(reference, save_tensors=save_tensors is not None)
        run, results = see_through(farm, run.run, save_tensors)
    finish(run, results, as_json)


def _head_to_detach_from(address: str | None, token_file: Path | None, save_tensors: Path | None) -> "HeadClient":
    from farm.client.remote import find_head

    if save_tensors:
        raise InputError("--save-tensors has to wait for the run, so it cannot go with --detach")
    if head := find_head(address, token_file):
        return head
    raise FarmError("--detach needs a head to leave the run with: start `farm serve`, or give --address")


def _print_detached(run: "Run", as_json: bool) -> None:
    from farm.cli.terminal import print_json

    if as_json:
        print_json({**run.model_dump(mode="json"), "results": []})
    else:
        typer.echo(run.run)
