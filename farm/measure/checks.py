"""What a kernel is held to on one case: sets of inputs, each with its expected outputs."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from farm.measure.expectations import Check, first_difference
from farm.measure.integer_probes import IntegerProbes
from farm.measure.tensors import stated_range, tensor_values, within_range
from farm.measure.tolerances import ByOutput, allows_nan, for_each_output, stated_tolerance, summed
from farm.model.case import Case, Pattern
from farm.model.errors import FarmError
from farm.model.tensor import PACKED_BYTES, Tensor
from farm.ops.blame import KernelError, Mistake, about, blamed_on, place_of
from farm.ops.loader import load_operator
from farm.ops.operator import Array, Arrays, Invalid, Probe, Tolerance, Tolerances
from farm.ops.plan import Unsupported
from farm.ops.problem import by_own_names, integer_ranges, output_tensors, picked, pose, specs_of
from farm.ops.signature import ByName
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
        self._specs = specs_of(self.operator, case, "inputs")
        self._declared = specs_of(self.operator, case, "outputs")
        # Filled in as the checks are made.
        self.warnings: list[str] = []

    @cached_property
    def timed(self) -> Check:
        """The case's own inputs. An output's `data` replaces the reference, and its tolerance the operator's."""
        inputs = self.own_inputs()
        check = self._check(TIMED, inputs, None, timed=True)
        expected = dict(check.expected)
        for name, spec in self._declared.items():
            if spec.data is not None:
                expected[name] = tensor_values(spec, name)
            elif spec.dtype.startswith("float") and stated_tolerance(self.case, spec) and not self._has_stand_ins:
                # Such a figure counts from the answer as the output would hold it.
                with np.errstate(over="ignore"):
                    expected[name] = expected[name].astype(spec.dtype)
            if allows_nan(self.case, spec) is False and np.isnan(expected[name]).any():
                raise FarmError(f"outputs.{name}: the expected values hold NaN, but the case says allowNaN: false")
        return replace(check, expected=expected)

    @cached_property
    def probes(self) -> list[Check]:
        """The operator's revealing inputs, then the farm's. Values that the case gives are never altered."""
        free = {
            name: tensor
            for name, tensor in self.problem.inputs.items()
            if "int" in tensor.dtype and tensor.size and not self._specs[name].given
        }
        own, integers = self._own_probes, IntegerProbes(free, self._ranges, self.outputs, self._with_integers)
        self.warnings += [f"{self.operator.name}: {warning}" for warning in integers.warnings]
        return [*own, *integers.checks]

    @cached_property
    def changed(self) -> Check:
        """Inputs other than the timed ones, where the case leaves any free."""
        if self._own_probes:
            return self._own_probes[0]
        timed = self.timed.inputs
        free = {name: np.roll(values, 1) for name, values in timed.items() if not self._specs[name].given}
        return self._check("shifted inputs", {**timed, **free}, None) if free else self.timed

    def own_inputs(self) -> Arrays:
        """Those of `timed`, without the cost of a reference."""
        return self._inputs({})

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
            zeros = np.broadcast_to(np.zeros((), tensor.stored), tensor.shape)
            blind = all(
                first_difference(zeros, each.expected[name], each.tolerances[name], None) is None for each in checks
            )
            if blind and any(each.expected[name].any() for each in checks):
                raise NotVerified(
                    f"not verified: an all-zero {name} would pass every check, though the reference is not all zeros;"
                    " tighten the tolerance, scale the inputs up, or add a probe"
                )

    @cached_property
    def _ranges(self) -> dict[str, tuple[int, int]]:
        """The operator's, and for other integer inputs the case's."""
        stated = {name: stated_range(self._specs[name]) for name, t in self.problem.inputs.items() if "int" in t.dtype}
        with blamed_on(self.source):
            return {name: ends for name, ends in stated.items() if ends} | integer_ranges(self.operator, self.problem)

    @cached_property
    def _has_stand_ins(self) -> bool:
        """Whether an input differs from the one that the case's tolerance was chosen for: its formula is not known."""
        return any(isinstance(spec.data, Pattern) and spec.data.kind == "fillFloat32" for spec in self._specs.values())

    @cached_property
    def _own_probes(self) -> list[Check]:
        inputs, hook = self.timed.inputs, self.operator.hooks.probes
        if not hook or not all(values.size for values in inputs.values()):
            return []
        given = {name for name in inputs if self._specs[name].given}
        with blamed_on(self.source), about(hook):
            probes = list(map(self._conformed, hook(self.problem, self._by_name(inputs), np.random.default_rng(2))))
            return [
                self._check(probe.name, {**inputs, **probe.inputs}, probe.tolerance)
                for probe in probes
                if not given & set(probe.inputs)
            ]

    def _inputs(self, replaced: Arrays) -> Arrays:
        """As the case specifies them, but for those `replaced`, and then as the operator plants them."""
        inputs = self._by_name({})
        for name in self.problem.inputs:
            spec, seed = self._specs[name], f"{self.case.name}/{name}"
            values = replaced[name] if name in replaced else tensor_values(spec, seed)
            ranged = name in self._ranges and name not in replaced
            inputs[name] = within_range(values, spec, self._ranges[name], seed) if ranged else values
            inputs[name].flags.writeable = not spec.given
        if plant := self.operator.hooks.plant:
            with blamed_on(self.source), about(plant):
                plant(self.problem, inputs, np.random.default_rng(1))
                inputs.update(self._conformed(Probe("planted", inputs)).inputs)
        for values in inputs.values():
            values.flags.writeable = False
        return dict(inputs)

    def _with_integers(self, name: str, wide: Arrays) -> Check:
        # Planting may be what makes inputs valid, as by sorting them.
        inputs = self._inputs(wide) if self.operator.hooks.plant else {**self.timed.inputs, **wide}
        advice = "" if wide.keys() <= self._ranges.keys() else "if such values are not valid, say so with @op.ranges"
        return replace(self._check(name, inputs, None), advice=advice)

    def _by_name(self, inputs: Arrays) -> ByName[Array]:
        return ByName(inputs, self.operator.signature.own_name)

    def _conformed(self, probe: Probe) -> Probe:
        if not isinstance(probe, Probe):
            raise Mistake(f"@op.probes should yield Probes, not {type(probe).__name__}")
        tensors, given = self.problem.inputs, by_own_names(self.operator, probe.inputs, "a Probe")
        inputs = {name: np.asarray(v, tensors[name].dtype).reshape(tensors[name].shape) for name, v in given.items()}
        return replace(probe, inputs=inputs)

    def _check(self, name: str, inputs: Arrays, tolerance: Tolerances, *, timed: bool = False) -> Check:
        reference = self.operator.hooks.reference
        assert reference
        with blamed_on(self.source), np.errstate(all="ignore"):
            with about(reference):
                answers = picked(
                    self.operator, reference(self.problem, self._by_name(inputs)), self.outputs, "@op.reference"
                )
                expected = {output: _expected(output, answers[output], t) for output, t in self.outputs.items()}
            if tolerance is not None:
                return Check(name, inputs, expected, for_each_output(self.operator, tolerance, self.outputs)[0])
            return Check(name, inputs, expected, self._tolerances(inputs, timed=timed))

    def _tolerances(self, inputs: Arrays, *, timed: bool) -> ByOutput:
        """The case's were chosen for its own inputs. On others, the operator's are added."""
        hook = self.operator.hooks.tolerance
        with about(hook):
            answer = hook(self.problem, self._by_name(inputs)) if hook else None
            tolerances, unfit = for_each_output(self.operator, answer, self.outputs)
        if unfit and timed:
            self.warnings.append(
                f"{place_of(hook)}: the absolute tolerance is an array that does not fit {', '.join(unfit)},"
                " so its least value holds there; return a dictionary with a Tolerance for each output"
            )
        for name, spec in self._declared.items():
            is_float = spec.dtype.startswith("float")
            if stated := stated_tolerance(self.case, spec):
                alone = timed and not self._has_stand_ins
                tolerances[name] = stated if alone else summed(stated, tolerances[name])
            elif is_float and allows_nan(self.case, spec):
                tolerances[name] = tolerances[name] or Tolerance()
        # Doubles cannot tell large ones apart.
        tolerances |= {name: None for name, tensor in self.outputs.items() if tensor.dtype == "int64"}
        return tolerances


def _expected(name: str, answer: object, tensor: Tensor) -> Array:
    values = np.asarray(answer, order="C")
    if values.dtype.kind not in "fiub":
        raise Mistake(f"the reference gives {name} values of type {values.dtype}, which are not real numbers")
    if values.shape != tensor.shape:
        raise Mistake(f"the reference gives {name} shape {values.shape}, not {tensor.shape}")
    # A narrow integer wraps at its own width, though it may be stored in a wider one.
    return values.astype(tensor.dtype) if tensor.dtype in PACKED_BYTES and values.dtype.kind != "f" else values
