"""Commands about machines and their adapters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options
from farm.cli.farms import using
from farm.model.defaults import RUNTIMES
from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.model.adapter import Offer
    from farm.model.fleet import AdapterHealth

app = typer.Typer()
runtimes_app = typer.Typer(name="runtimes")
app.add_typer(runtimes_app)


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
def doctor(runtimes: options.Runtimes = None, icds: options.Icds = None, as_json: options.Json = False) -> None:
    """Say why this machine has no usable GPU or runtime, and what to do."""
    from farm.cli.result_view import describe_adapter
    from farm.cli.terminal import out, print_json, printable
    from farm.workers.diagnosis import absent_runtimes, check_machine

    wanted = runtimes or RUNTIMES[:1]
    offers, findings = check_machine(wanted, icds or [])
    optional = absent_runtimes([each for each in RUNTIMES if each not in wanted])
    if as_json:
        print_json(
            {
                "adapters": [offer.adapter.model_dump() for offer in offers],
                "findings": [finding.model_dump() for finding in findings],
                "optional": [{"runtime": k, "missing": v.problem, "remedy": v.remedy} for k, v in optional.items()],
            }
        )
    else:
        for offer in offers:
            out.print(f"found: {describe_adapter(offer.adapter)}", soft_wrap=True)
        for runtime, absence in optional.items():
            line = f"optional, for --runtime {runtime}: {absence.problem}; {absence.remedy}"
            out.print(printable(line), style="dim", soft_wrap=True)
        for finding in findings:
            out.print(printable(f"problem: {finding.problem}"), style="yellow", soft_wrap=True)
            out.print(printable(f"  to do: {finding.remedy}"), soft_wrap=True)
        if not findings:
            out.print("Nothing is wrong.")
    raise typer.Exit(0 if {offer.adapter.runtime for offer in offers} == set(wanted) else FarmError.exit_code)


@runtimes_app.callback(invoke_without_command=True)
def list_runtimes(context: typer.Context, icds: options.Icds = None, as_json: options.Json = False) -> None:
    """Try each runtime on this machine, and say how to get those that are missing."""
    if context.invoked_subcommand:
        return
    from farm.cli.terminal import out, print_json, printable, table
    from farm.workers.diagnosis import runtime_state

    states = [runtime_state(runtime, icds or []) for runtime in RUNTIMES]
    if as_json:
        print_json([state.model_dump() for state in states])
        return
    rows = table("runtime", "usable", "version", "what is missing", "how to get it")
    for state in states:
        texts = (printable(text or "") for text in (state.version, state.missing, state.remedy))
        rows.add_row(state.runtime, "yes" if state.usable else "no", *texts)
    out.print(rows)


@runtimes_app.command()
def install(
    runtime: Annotated[str, typer.Argument(metavar="RUNTIME", help="Only dawn.", autocompletion=lambda: ["dawn"])],
    as_json: options.Json = False,
) -> None:
    """Fetch the pinned Dawn package into FARM_HOME, with the npm on PATH."""
    from farm.cli.terminal import out, print_json, printable
    from farm.runtimes.web.installation import DAWN_VERSION, dawn_folder, install_dawn

    if runtime != "dawn":
        raise InputError(f"the farm installs only dawn, not {runtime!r}; `farm runtimes` says how to get the others")
    fetched, folder = install_dawn(), dawn_folder()
    if as_json:
        print_json({"runtime": runtime, "version": DAWN_VERSION, "folder": str(folder), "fetched": fetched})
    else:
        out.print(printable(f"Dawn {DAWN_VERSION} is {'now' if fetched else 'already'} in {folder}"), soft_wrap=True)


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
