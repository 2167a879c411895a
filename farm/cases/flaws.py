"""What is wrong with case files, gathered so that it can all be told at once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from farm.model.errors import InputError
from farm.model.paths import shipped
from farm.model.printable import printable

Location = tuple[str | int, ...]
# A formula this far off is flawed. Counting a copy's bytes once, or taking float16 for float32, is off by 2.
FAR_OFF = 1.5


@dataclass(frozen=True)
class Flaw:
    field: str
    cause: str
    # A warning does not stop a run.
    warning: bool = False
    # The case's name, or its place in the file, counted from 1, where it has no name.
    case: str | int | None = None
    file: str = ""

    def __str__(self) -> str:
        case = "" if self.case is None else f"case {self.case!r}"
        return printable(": ".join(part for part in (self.file, case, self.field, self.cause) if part))

    @property
    def is_inherited(self) -> bool:
        """A shipped case keeps upstream's formulas, since a change would part it from its baselines and history."""
        of_a_formula = self.warning and self.field.startswith("bench.metrics")
        return of_a_formula and Path(self.file).resolve().is_relative_to(shipped("cases"))


def field_name(location: Location) -> str:
    """Such as `inputs.x.shape[2]`."""
    return re.sub(r"^\.", "", "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in location))


def raise_errors(flaws: list[Flaw]) -> None:
    """Raise one InputError that lists every error, followed by the warnings, which often explain them."""
    errors = [str(flaw) for flaw in flaws if not flaw.warning]
    if errors:
        lines = [*errors, *(f"warning: {warning}" for warning in warning_lines(flaws))]
        heading = [f"{len(errors)} problems in the case files:"] if len(errors) > 1 else []
        raise InputError("\n  ".join([*heading, *lines]))


def warning_lines(flaws: Iterable[Flaw]) -> list[str]:
    """One line for each warning, however many of a file's cases share it."""
    alike: dict[Flaw, list[Flaw]] = {}
    for flaw in flaws:
        if flaw.warning:
            alike.setdefault(replace(flaw, case=None), []).append(flaw)
    return [f"{first}{f' (and {len(rest)} more like it)' if rest else ''}" for first, *rest in alike.values()]
