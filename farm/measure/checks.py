"""What a kernel is held to on one case: sets of inputs, each with its expected outputs."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from farm.measure.expectations import Check, first_difference
from farm.measure.integer_probes import IntegerProbes
from farm.measure.tensors import stored_dtype, tensor_values, within_range
from farm.model.case import Case
from farm.model.errors import FarmError
from farm.ops.loader import KernelError, blamed_on, load_operator
from farm.ops.operator import Arrays, Invalid, Tolerance
from farm.ops.plan import Unsupported
from farm.ops.problem import integer_ranges, output_tensors, pose
from farm.ops.source import Source

TIMED = "timed inputs"
WHILE_TIMED = "in a timed launch"


class NotVerified(FarmError):
    """The checks cannot tell a right kernel from one that does nothing."""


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
        inputs = self._inputs({})
        check = self._check(TIMED, inputs, None)
        stated = {name: tensor_values(spec, name) for name, spec in self.case.outputs.items() if spec.data is not None}
        return Check(TIMED, inputs, {**check.expected, **stated}, check.tolerance)

    @cached_property
    def probes(self) -> list[Check]:
        """The operator's revealing inputs, then the farm's. Values that the case gives are never altered."""
        free = {
            name: tensor
            for name, tensor in self.problem.inputs.items()
            if "int" in tensor.dtype and tensor.size and not self.case.inputs[name].given
        }
        own, integers = self._own_probes, IntegerProbes(free, self._ranges, self.outputs, self._with_integers)
        self.warnings = [f"{self.operator.name}: {warning}" for warning in integers.warnings]
        return [*own, *integers.checks]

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
            zeros = np.broadcast_to(np.zeros((), stored_dtype(tensor.dtype)), tensor.shape)
            blind = all(first_difference(zeros, each.expected[name], each.tolerance, None) is None for each in checks)
            if blind and any(each.expected[name].any() for each in checks):
                raise NotVerified(
                    f"not verified: an all-zero {name} would pass every check, though the reference is not all zeros;"
                    " tighten the tolerance, scale the inputs up, or add a probe"
                )

    @cached_property
    def _ranges(self) -> dict[str, tuple[int, int]]:
        with blamed_on(self.source):
            return integer_ranges(self.operator, self.problem)

    @cached_property
    def _own_probes(self) -> list[Check]:
        inputs = self.timed.inputs
        if not self.operator.hooks.probes or not all(values.size for values in inputs.values()):
            return []
        given = {name for name in inputs if self.case.inputs[name].given}
        with blamed_on(self.source):
            probes = list(self.operator.hooks.probes(self.problem, inputs, np.random.default_rng(2)))
            return [
                self._check(probe.name, {**inputs, **self._conformed(probe.inputs)}, probe.tolerance)
                for probe in probes
                if not given & set(probe.inputs)
            ]

    def _inputs(self, replaced: Arrays) -> Arrays:
        """As the case specifies them, but for those `replaced`, and then as the operator plants them."""
        inputs = {}
        for name in self.operator.inputs:
            spec, seed = self.case.inputs[name], f"{self.case.name}/{name}"
            values = replaced[name] if name in replaced else tensor_values(spec, seed)
            ranged = name in self._ranges and name not in replaced
            inputs[name] = within_range(values, spec, self._ranges[name], seed) if ranged else values
            inputs[name].flags.writeable = not spec.given
        if plant := self.operator.hooks.plant:
            with blamed_on(self.source):
                plant(self.problem, inputs, np.random.default_rng(1))
        for values in inputs.values():
            values.flags.writeable = False
        return inputs

    def _with_integers(self, name: str, wide: Arrays) -> Check:
        # Planting may be what makes inputs valid, as by sorting them.
        inputs = self._inputs(wide) if self.operator.hooks.plant else {**self.timed.inputs, **wide}
        advice = "" if wide.keys() <= self._ranges.keys() else "if such values are not valid, say so with @op.ranges"
        return replace(self._check(name, inputs, None), advice=advice)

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
