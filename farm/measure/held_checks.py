"""In `ab`, B is held to A's checks as well as its own: an edited reference must not excuse a wrong kernel."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from farm.measure.checks import CaseChecks
from farm.measure.expectations import Check
from farm.model.errors import FarmError
from farm.ops.operator import Array, Arrays

OF_A = "A's "


class HeldChecks:
    """Both sides' checks. B is timed on A's inputs, so that it cannot choose easier ones."""

    def __init__(self, base: CaseChecks, own: CaseChecks) -> None:
        if not _same_tensors(base, own):
            raise FarmError("B's tensors are not A's, so it cannot be held to A's checks; --accept-checks allows that")
        self._base = base
        self.probes = [*own.probes, own.timed, *map(_of_a, base.probes)]
        self.timed = _of_a(base.timed)

    @cached_property
    def changed(self) -> Check:
        return _of_a(self._base.changed)


def same_python(base: CaseChecks, own: CaseChecks) -> bool:
    """If so, only shaders differ, and one side's references serve both."""
    first, second = ({k: v for k, v in each.source.files.items() if k.endswith(".py")} for each in (base, own))
    return first == second and base.source.name == own.source.name


def changed_checks(base: CaseChecks, own: CaseChecks) -> list[str]:
    """Which of `tensors`, `inputs`, `probes`, `reference` and `tolerance` differ, on this case."""
    if not _same_tensors(base, own):
        return ["tensors"]
    pairs = [(base.timed, own.timed), *zip(base.probes, own.probes, strict=False)]
    alike = [_same_arrays(old.inputs, new.inputs) for old, new in pairs]
    comparable = [pair for pair, same in zip(pairs, alike, strict=True) if same]
    found = {
        "inputs": not alike[0],
        "probes": len(base.probes) != len(own.probes) or (alike[0] and not all(alike)),
        "reference": not all(_same_arrays(old.expected, new.expected) for old, new in comparable),
        "tolerance": not all(_same_arrays(_tolerance(old), _tolerance(new)) for old, new in comparable),
    }
    return [name for name, differs in found.items() if differs]


def _of_a(check: Check) -> Check:
    return replace(check, name=OF_A + check.name, advice="if the checks are meant to change, give --accept-checks")


def _same_tensors(base: CaseChecks, own: CaseChecks) -> bool:
    return (base.problem.inputs, base.outputs) == (own.problem.inputs, own.outputs)


def _tolerance(check: Check) -> Arrays:
    return {
        f"{name} {part}": np.asarray(getattr(tolerance, part), np.float64)
        for name, tolerance in check.tolerances.items()
        if tolerance
        for part in ("relative", "absolute")
    }


def _same_arrays(first: Arrays, second: Arrays) -> bool:
    def raw(values: Array) -> Array:
        return np.ascontiguousarray(values).view(np.uint8)

    return first.keys() == second.keys() and all(np.array_equal(raw(first[name]), raw(second[name])) for name in first)
