"""Commands about machines and their adapters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options
from farm.cli.farms import using
from farm.model.errors import FarmError

if TYPE_CHECKING:
    from farm.model.adapter import Offer
    from farm.model.fleet import AdapterHealth

app = typer.Typer()


@app.command()
def adapters(
    selectors: options.Adapters = None,
    runtimes: options.Runtimes = None,
    icds: options.Icds = None,
    forget: Annotated[
        str | None, typer.Option(metavar="HOST", help="First drop a retired machine from the head's list.")
    ] = None,
    address: options.Address = None,
    token_file: options.TokenFile = None,
    as_json: options.Json = False,
) -> None:
    """List the farm's adapters, or this machine's, with their features and health."""
    from farm.cli.terminal import print_json
    from farm.engine.assignment import choose_offers, matching_offers, runtimes_to_start

    started = runtimes_to_start(selectors or [], runtimes or [])
    with using(address, token_file, needs_queue=True, icds=icds, runtimes=started) as farm:
        if forget is not None:
            farm.forget(forget)
        fleet = farm.adapters()
    online = [health.offer for health in fleet if health.state in ("up", "quarantined")]
    default = choose_offers(online, []) if online else []
    if selectors or runtimes:
        chosen = matching_offers([health.offer for health in fleet], selectors or [], runtimes or [])
        fleet = [health for health in fleet if health.offer in chosen]
    if as_json:
        print_json([_document(health, health.offer in default) for health in fleet])
    elif fleet:
        _print_fleet(fleet, default)
    if not fleet and forget is None:
        raise FarmError("there is no adapter; `farm doctor` says why, and `farm join` adds a machine to a head")


@app.command()
def doctor(as_json: options.Json = False) -> None:
    """Say why this machine has no usable GPU, and what to do."""
    from farm.cli.result_view import describe_adapter
    from farm.cli.terminal import out, print_json, printable
    from farm.workers.diagnosis import check_machine

    offers, findings = check_machine()
    if as_json:
        found = [offer.adapter.model_dump() for offer in offers]
        print_json({"adapters": found, "findings": [finding.model_dump() for finding in findings]})
    else:
        for offer in offers:
            out.print(f"found: {describe_adapter(offer.adapter)}", soft_wrap=True)
        for finding in findings:
            out.print(printable(f"problem: {finding.problem}"), style="yellow", soft_wrap=True)
            out.print(printable(f"  to do: {finding.remedy}"), soft_wrap=True)
        if not findings:
            out.print("Nothing is wrong.")
    raise typer.Exit(0 if offers else FarmError.exit_code)


def _document(health: "AdapterHealth", default: bool) -> dict[str, object]:
    offer = health.offer
    return {
        **offer.adapter.model_dump(),
        **offer.model_dump(include={"capabilities", "subgroup_size", "icd"}),
        **health.model_dump(mode="json", exclude={"offer"}),
        "default": default,
    }


def _print_fleet(fleet: Sequence["AdapterHealth"], default: Sequence["Offer"]) -> None:
    from farm.cli.result_view import describe_adapter
    from farm.cli.terminal import out, printable

    # Ids are long and are there to be copied, so each has a line to itself rather than a table's cell.
    for health in sorted(fleet, key=lambda health: health.offer.adapter.id):
        offer = health.offer
        state = health.state + (f": {health.reason}" if health.reason else "")
        out.print(printable(offer.adapter.id), style="bold", soft_wrap=True)
        out.print(f"  {describe_adapter(offer.adapter)}", soft_wrap=True)
        out.print(printable(f"  {', '.join(_features(offer))}"), soft_wrap=True)
        usage = "; used by default" if offer in default else "; needs --adapter"
        usage = "" if health.state in ("offline", "unusable") else usage
        out.print(printable(f"  {state}{usage}"), style="green" if health.state == "up" else "red", soft_wrap=True)


def _features(offer: "Offer") -> list[str]:
    gpu = offer.capabilities
    return [
        f"vendor {offer.adapter.vendor}",
        "f16" if gpu.f16 else "no f16",
        f"subgroups of {offer.subgroup_size}" if offer.subgroup_size else "no subgroups",
        *(
            f"{each.component} matrices of {each.m}×{each.n}×{each.k} into {each.result}"
            for each in gpu.subgroup_matrices
        ),
        "timestamps" if gpu.timestamps else "no timestamps",
        f"bindings to {round(gpu.max_binding_bytes / 2**20)} MiB",
        *(f"{key}={value}" for key, value in offer.adapter.labels.items()),
    ]
