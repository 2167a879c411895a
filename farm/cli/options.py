"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from farm.model.errors import InputError
from farm.model.suites import SUITES

if TYPE_CHECKING:
    from farm.model.request import Request


Paths = Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Case files, or folders of them.")]
Suite = Annotated[
    str | None, Option("--suite", metavar="SUITE", help=f"One of {', '.join(SUITES)}.", autocompletion=lambda: SUITES)
]
Ops = Annotated[list[str] | None, Option("--op", metavar="OP", help="Only this operator. Repeatable.")]
Cases = Annotated[list[str] | None, Option("--case", metavar="GLOB", help="Only cases with such a name. Repeatable.")]
Adapters = Annotated[
    list[str] | None,
    Option("--adapter", metavar="GLOB", help="Adapters by id, vendor, host, back end or label. Repeatable."),
]
Kernels = Annotated[
    Path | None, Option("--kernels", metavar="DIR", help="Operator folders that add to or replace the built-in ones.")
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
Timeout = Annotated[float | None, Option("--timeout", metavar="SECONDS", help="Kill a job that takes longer.")]
RunReference = Annotated[str, Argument(metavar="RUN", help="A run's id, a unique prefix of it, or `latest`.")]
Address = Annotated[str | None, Option("--address", envvar="FARM_ADDRESS", metavar="URL", help="The head to use.")]
TokenFile = Annotated[
    Path | None, Option("--token-file", envvar="FARM_TOKEN_FILE", metavar="FILE", help="The head's token.")
]


def build_request(
    paths: list[Path] | None = None,
    suite: str | None = None,
    ops: list[str] | None = None,
    cases: list[str] | None = None,
    adapters: list[str] | None = None,
    kernels: Path | None = None,
    *,
    check_only: bool = False,
    shard: bool = False,
    tuned: bool = False,
    budget: float | None = None,
    timeout: float | None = None,
    min_effect: float | None = None,
) -> "Request":
    from pydantic import ValidationError

    from farm.model.job import Settings
    from farm.model.request import Request

    given = {"budget_s": budget, "timeout_s": timeout, "min_effect": min_effect, "check_only": check_only}
    try:
        settings = Settings.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]).removesuffix("_s").replace("_", "-")
        raise InputError(f"--{option}: {problem['msg'].lower()}") from error
    return Request(
        paths=paths or [],
        suite=suite,
        ops=ops or [],
        cases=cases or [],
        adapters=adapters or [],
        kernels=kernels,
        shard=shard,
        tuned=tuned,
        settings=settings,
    )
