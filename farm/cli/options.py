"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from farm.model.defaults import ALL_RUNTIMES, RUNTIMES, SUITES
from farm.model.errors import InputError

if TYPE_CHECKING:
    from farm.model.request import Prepared, Request


def _known_runtimes(names: list[str] | None) -> list[str] | None:
    for name in names or []:
        if name not in ALL_RUNTIMES:
            raise InputError(f"--runtime: {name!r} is not one of {', '.join(ALL_RUNTIMES)}")
    return names


Paths = Annotated[list[Path] | None, Argument(metavar="[CASES]...", help="Case files, or folders of them.")]
Suite = Annotated[
    str | None, Option("--suite", metavar="SUITE", help=f"One of {', '.join(SUITES)}.", autocompletion=lambda: SUITES)
]
Ops = Annotated[list[str] | None, Option("--op", metavar="OP", help="Only this operator. Repeatable.")]
Cases = Annotated[
    list[str] | None,
    Option("--case", metavar="GLOB", help="Only cases with such a name, alone or after its operator. Repeatable."),
]
Adapters = Annotated[
    list[str] | None,
    Option("--adapter", metavar="GLOB", help="Adapters by name, id, vendor, host, back end or label. Repeatable."),
]
Kernels = Annotated[
    Path | None, Option("--kernels", metavar="DIR", help="Operator folders that add to or replace the built-in ones.")
]
Models = Annotated[
    list[Path] | None, Option("--model", metavar="FILE", help="An ONNX model, in place of cases. Repeatable.")
]
Dims = Annotated[
    list[str] | None,
    Option("--dim", metavar="NAME=SIZE", help="Size a model's open dimension, by its name or a prefix. Repeatable."),
]
CheckOnly = Annotated[bool, Option("--check-only", help="Verify, but do not time.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the jobs, and run nothing.")]
SaveTensors = Annotated[
    Path | None, Option("--save-tensors", metavar="DIR", help="Write each job's inputs and outputs as .npz files.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Shard = Annotated[bool, Option("--shard", help="Split the cases among identical adapters.")]
Tuned = Annotated[bool, Option("--tuned", help="Use the winners that `farm tune` stored.")]
Budget = Annotated[
    float | None, Option("--budget", metavar="SECONDS", help="The longest that a job keeps sampling for precision.")
]
Timeout = Annotated[
    float | None, Option("--timeout", metavar="SECONDS", help="Stop a job, or an operator's code, that takes longer.")
]
Title = Annotated[str | None, Option("--title", metavar="WORDS", help="What to call the run.")]
Tags = Annotated[list[str] | None, Option("--tag", metavar="KEY=VALUE", help="To find the run by. Repeatable.")]
Icds = Annotated[
    list[Path] | None, Option("--icd", metavar="FILE", help="Use the Vulkan driver of this ICD file. Repeatable.")
]
Runtimes = Annotated[
    list[str] | None,
    Option(
        "--runtime",
        metavar="NAME",
        help=f"One of {', '.join(RUNTIMES)}. Repeatable. Default: wgpu.",
        autocompletion=lambda: RUNTIMES,
        callback=_known_runtimes,
    ),
]
RunReference = Annotated[str, Argument(metavar="RUN", help="A run's id, a unique prefix, `latest` or `latest~N`.")]
Address = Annotated[str | None, Option("--address", envvar="FARM_ADDRESS", metavar="URL", help="The head to use.")]
TokenFile = Annotated[
    Path | None, Option("--token-file", envvar="FARM_TOKEN_FILE", metavar="FILE", help="The head's token.")
]


def flag(field: str) -> str:
    return "--" + (field[:-1] if field in ("tags", "models", "dims") else field.replace("_", "-"))


def request_of(
    paths: list[Path] | None,
    suite: str | None,
    ops: list[str] | None,
    cases: list[str] | None,
    adapters: list[str] | None,
    kernels: Path | None = None,
    title: str | None = None,
    tags: list[str] | None = None,
    /,
    **fields: object,
) -> "Request":
    """`fields` are further ones of a Request or of its Settings."""
    from farm.model.request import build_request

    selection = {"paths": paths, "suite": suite, "ops": ops, "cases": cases, "adapters": adapters, "kernels": kernels}
    return build_request({**selection, "title": title, "tags": _pairs(tags or []), **fields}, flag)


def read_files(request: "Request", **how: Any) -> "Prepared":
    """`take_in`, with its warnings printed."""
    from farm.cli.terminal import warn
    from farm.engine.intake import take_in

    prepared = take_in(request, **how)
    warn(prepared.warnings)
    return prepared


def _pairs(tags: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for tag in tags:
        key, equals, value = tag.partition("=")
        if not (key and equals):
            raise InputError(f"--tag {tag!r}: write it as KEY=VALUE")
        if pairs.setdefault(key, value) != value:
            raise InputError(f"--tag {key!r} is given twice, with different values")
    return pairs
