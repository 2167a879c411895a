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
    """List the adapters, with their features and health.

    They are the farm's if there is one, and else this machine's.
    """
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
    """Say why a GPU or runtime is unusable here, and what to do."""
    from farm.cli.adapter_view import describe_adapter
    from farm.cli.terminal import print_json, say, say_message, say_unbroken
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
            say(f"found: {describe_adapter(offer.adapter)}")
        for runtime, absence in optional.items():
            say_message(f"optional, for --runtime {runtime}: {absence.problem}; {absence.remedy}", "dim")
        for finding in findings:
            say_message(f"problem: {finding.problem}", "yellow")
            say_unbroken(f"  to do: {finding.remedy}")
        if not findings:
            say("Nothing is wrong.")
    raise typer.Exit(0 if {offer.adapter.runtime for offer in offers} == set(wanted) else FarmError.exit_code)


@runtimes_app.callback(invoke_without_command=True)
def list_runtimes(context: typer.Context, icds: options.Icds = None, as_json: options.Json = False) -> None:
    """Try each runtime here, and say how to get the missing ones."""
    if context.invoked_subcommand:
        return
    from farm.cli.table import Table
    from farm.cli.terminal import print_json, show_table
    from farm.workers.diagnosis import runtime_state

    states = [runtime_state(runtime, icds or []) for runtime in RUNTIMES]
    if as_json:
        print_json([state.model_dump() for state in states])
        return
    table = Table("runtime", "usable", "version", notes="what is missing, and how to get it")
    for state in states:
        advice = "; ".join(filter(None, [state.missing, state.remedy]))
        table.add(state.runtime, "yes" if state.usable else "no", state.version or "", notes=[advice])
    show_table(table)


@runtimes_app.command()
def install(
    runtime: Annotated[str, typer.Argument(metavar="RUNTIME", help="Only dawn.", autocompletion=lambda: ["dawn"])],
    as_json: options.Json = False,
) -> None:
    """Fetch the pinned Dawn package into FARM_HOME, with your npm."""
    from farm.cli.terminal import print_json, say
    from farm.runtimes.web.installation import DAWN_VERSION, dawn_folder, install_dawn

    if runtime != "dawn":
        raise InputError(f"the farm installs only dawn, not {runtime!r}; `farm runtimes` says how to get the others")
    fetched, folder = install_dawn(), dawn_folder()
    if as_json:
        print_json({"runtime": runtime, "version": DAWN_VERSION, "folder": str(folder), "fetched": fetched})
    else:
        say(f"Dawn {DAWN_VERSION} is {'now' if fetched else 'already'} in {folder}")


def _document(health: "AdapterHealth", default: bool) -> dict[str, object]:
    offer = health.offer
    return {
        **offer.adapter.model_dump(),
        **offer.model_dump(include={"capabilities", "subgroup_size", "icd"}),
        **health.model_dump(mode="json", exclude={"offer"}),
        "default": default,
    }


def _print_fleet(fleet: Sequence["AdapterHealth"], default: Sequence["Offer"]) -> None:
    from farm.cli.adapter_view import describe_adapter
    from farm.cli.terminal import say, say_message
    from farm.model.names import short_names

    names = short_names(health.offer.adapter for health in fleet)
    # Names and ids are there to be copied, so each has a line to itself rather than a table's cell.
    for health in sorted(fleet, key=lambda health: health.offer.adapter.id):
        offer = health.offer
        state = health.state + (f": {health.reason}" if health.reason else "")
        say(names[offer.adapter.id], "bold")
        for line in (offer.adapter.id, describe_adapter(offer.adapter), ", ".join(_features(offer))):
            say(f"  {line}")
        usage = "; used by default" if offer in default else "; needs --adapter"
        usage = "" if health.state in ("offline", "unusable") else usage
        say_message(f"  {state}{usage}", "green" if health.state == "up" else "red")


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
