"""What a kernel is held to on one case: sets of inputs, each with its expected outputs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from farm.bench.bounds import element_bounds
from farm.bench.comparison import first_difference
from farm.bench.inputs import across_range, tensor_values, within_range
from farm.model.case import Case
from farm.model.errors import FarmError
from farm.ops.loader import KernelError, blamed_on, load_operator
from farm.ops.operator import Array, Arrays, Invalid, Tolerance
from farm.ops.plan import Unsupported
from farm.ops.problem import integer_ranges, output_tensors, pose
from farm.ops.source import Source

TIMED = "timed inputs"
WHILE_TIMED = "in a timed launch"
WHOLE_RANGE = "integers over their whole range"


class NotVerified(FarmError):
    """The checks cannot tell a right kernel from one that does nothing."""


@dataclass(frozen=True)
class Check:
    name: str
    inputs: Arrays
    expected: Arrays
    # None demands the same bits.
    tolerance: Tolerance | None
    # Outputs that have passed. One with the same bits needs no second look.
    passed: dict[str, Array] = field(default_factory=dict)
    _bounds: dict[str, tuple[Array, Array]] = field(default_factory=dict)

    def bounds(self, output: str, dtype: str) -> tuple[Array, Array]:
        if output not in self._bounds:
            self._bounds[output] = element_bounds(self.expected[output], self.tolerance, dtype)
        return self._bounds[output]


class CaseChecks:
    """Built on demand and kept, since a case's configurations share them."""

    def __init__(self, source: Source, case: Case) -> None:
        self.source = source
        self.case = case
        self.operator = load_operator(source)
        with blamed_on(source):
            self.problem = pose(self.operator, case)
            self.outputs = output_tensors(self.operator, self.problem)
        # Filled in as the probes are made.
        self.warnings: list[str] = []

    @cached_property
    def timed(self) -> Check:
        """The case's own inputs. An output's `data` replaces the reference."""
        specs = {name: self.case.inputs[name] for name in self.operator.inputs}
        inputs = {name: tensor_values(spec, f"{self.case.name}/{name}") for name, spec in specs.items()}
        for name, valid in self._ranges.items():
            inputs[name] = within_range(inputs[name], specs[name], valid, f"{self.case.name}/{name}")
        for name, spec in specs.items():
            inputs[name].flags.writeable = not spec.given
        if plant := self.operator.hooks.plant:
            with blamed_on(self.source):
                plant(self.problem, inputs, np.random.default_rng(1))
        for values in inputs.values():
            values.flags.writeable = False
        check = self._check(TIMED, inputs, None)
        stated = {name: tensor_values(spec, name) for name, spec in self.case.outputs.items() if spec.data is not None}
        return Check(TIMED, inputs, {**check.expected, **stated}, check.tolerance)

    @cached_property
    def probes(self) -> list[Check]:
        """The operator's revealing inputs, then the farm's. Values that the case gives are never altered."""
        return [*self._own_probes, *self._integer_probes()] if self._has_values else []

    @cached_property
    def changed(self) -> Check:
        """Inputs other than the timed ones, where the case leaves any free."""
        if self._own_probes:
            return self._own_probes[0]
        timed = self.timed.inputs
        free = {name: np.roll(values, 1) for name, values in timed.items() if not self.case.inputs[name].given}
        return self._check("shifted inputs", {**timed, **free}, None) if free else self.timed

    def can_be_built(self) -> bool:
        """False if the operator's own code fails on this case."""
        try:
            return bool([*self.probes, self.timed])
        except (KernelError, Invalid, Unsupported):
            return False

    def require_able_to_fail(self) -> None:
        """Raises NotVerified if zeros would pass for an output that is not zero."""
        checks = [*self.probes, self.timed]
        for name, tensor in self.outputs.items():
            zeros = np.broadcast_to(np.zeros((), "uint32" if tensor.dtype == "bool" else tensor.dtype), tensor.shape)
            blind = all(first_difference(zeros, each.expected[name], each.tolerance, None) is None for each in checks)
            if blind and any(each.expected[name].any() for each in checks):
                raise NotVerified(
                    f"not verified: an all-zero {name} would pass every check, though the reference is not all zeros;"
                    " tighten the tolerance, scale the inputs up, or add a probe"
                )

    @property
    def _has_values(self) -> bool:
        return all(tensor.size for tensor in self.problem.inputs.values())

    @cached_property
    def _ranges(self) -> dict[str, tuple[int, int]]:
        with blamed_on(self.source):
            return integer_ranges(self.operator, self.problem)

    @cached_property
    def _own_probes(self) -> list[Check]:
        inputs = self.timed.inputs
        if not self.operator.hooks.probes or not self._has_values:
            return []
        given = {name for name in inputs if self.case.inputs[name].given}
        with blamed_on(self.source):
            probes = list(self.operator.hooks.probes(self.problem, inputs, np.random.default_rng(2)))
            return [
                self._check(probe.name, {**inputs, **self._conformed(probe.inputs)}, probe.tolerance)
                for probe in probes
                if not given & set(probe.inputs)
            ]

    def _integer_probes(self) -> list[Check]:
        """Integer inputs are mostly -1, 0 and 1, which leave nearly every bit of a packed word untried."""
        timed, rng = self.timed.inputs, np.random.default_rng(3)
        wide = {
            name: across_range(values, self._ranges.get(name), rng)
            for name, values in timed.items()
            if values.dtype.kind in "iu" and not self.case.inputs[name].given
        }
        if len(wide) > 1 and isinstance(together := self._unless_refused(WHOLE_RANGE, wide), Check):
            return [together]
        # One input, such as a list of indices, must not keep the others from being tried.
        outcomes = {name: self._unless_refused(f"{name} over its whole range", {name: wide[name]}) for name in wide}
        self.warnings = [
            f"{self.operator.name}: {name} is not checked over the whole range of {timed[name].dtype}, because"
            f" {outcome}; declare its valid values with @op.ranges"
            for name, outcome in outcomes.items()
            if isinstance(outcome, str)
        ]
        return [outcome for outcome in outcomes.values() if isinstance(outcome, Check)]

    def _unless_refused(self, name: str, inputs: Arrays) -> Check | str:
        """The check, or why the reference has no answer. It must have one for a range that the operator declared."""
        try:
            check = self._check(name, {**self.timed.inputs, **inputs}, None)
        except (KernelError, Invalid, Unsupported, MemoryError) as refusal:
            if inputs.keys() <= self._ranges.keys():
                raise
            return f"the reference refuses such values ({str(refusal) or type(refusal).__name__})"
        overflowed = [
            output for output in self.outputs if _overflows(check.expected[output], self.outputs[output].dtype)
        ]
        if overflowed and not inputs.keys() <= self._ranges.keys():
            return f"{overflowed[0]} cannot hold the answers"
        return check

    def _conformed(self, inputs: Arrays) -> Arrays:
        tensors = self.problem.inputs
        return {name: np.asarray(v, tensors[name].dtype).reshape(tensors[name].shape) for name, v in inputs.items()}

    def _check(self, name: str, inputs: Arrays, tolerance: Tolerance | None) -> Check:
        hooks = self.operator.hooks
        assert hooks.reference
        with blamed_on(self.source), np.errstate(all="ignore"):
            answers = hooks.reference(self.problem, inputs)
            expected = {output: np.asarray(answers[output], order="C") for output in self.outputs}
            for output, tensor in self.outputs.items():
                if expected[output].shape != tensor.shape:
                    raise ValueError(f"the reference gives {output} shape {expected[output].shape}, not {tensor.shape}")
            if tolerance is None and hooks.tolerance:
                tolerance = hooks.tolerance(self.problem, inputs)
        return Check(name, inputs, expected, tolerance)


def _overflows(expected: Array, dtype: str) -> bool:
    """Integers wrap alike in NumPy and WGSL. What becomes of a float that is too large is defined in neither."""
    if expected.dtype.kind != "f" or dtype == "bool" or not expected.size:
        return False
    limits = np.finfo(dtype) if dtype.startswith("float") else np.iinfo(dtype)
    return not (float(limits.min) <= float(expected.min()) and float(expected.max()) <= float(limits.max))
