"""What a kernel is held to on one case: sets of inputs, each with its expected outputs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from farm.bench.inputs import tensor_values
from farm.model.case import Case
from farm.ops.loader import blamed_on, load_operator
from farm.ops.operator import Array, Arrays, Tolerance
from farm.ops.problem import output_tensors, pose
from farm.ops.source import Source

TIMED = "timed inputs"


@dataclass(frozen=True)
class Check:
    name: str
    inputs: Arrays
    expected: Arrays
    # None demands the same bits.
    tolerance: Tolerance | None
    # Outputs that have passed. One with the same bits needs no second look.
    passed: dict[str, Array] = field(default_factory=dict)


class CaseChecks:
    """Built on demand and kept, since a case's configurations share them."""

    def __init__(self, source: Source, case: Case) -> None:
        self.source = source
        self.case = case
        self.operator = load_operator(source)
        with blamed_on(source):
            self.problem = pose(self.operator, case)
            self.outputs = output_tensors(self.operator, self.problem)

    @cached_property
    def timed(self) -> Check:
        """The case's own inputs. An output's `data` replaces the reference."""
        specs = {name: self.case.inputs[name] for name in self.operator.inputs}
        inputs = {name: tensor_values(spec, f"{self.case.name}/{name}") for name, spec in specs.items()}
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
        """The operator's revealing inputs. One that would alter values given by the case is left out."""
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

    @cached_property
    def changed(self) -> Check:
        """Inputs other than the timed ones, where the case leaves any free."""
        if self.probes:
            return self.probes[0]
        timed = self.timed.inputs
        free = {name: np.roll(values, 1) for name, values in timed.items() if not self.case.inputs[name].given}
        return self._check("shifted inputs", {**timed, **free}, None) if free else self.timed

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
