"""Each output's tolerance, from what its operator answers and what its case states."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from farm.model.case import Case, TensorSpec
from farm.model.spelling import suggestion
from farm.model.tensor import Tensor
from farm.ops.blame import Mistake
from farm.ops.operator import Operator, Tolerance, Tolerances
from farm.ops.problem import by_own_names

ByOutput = dict[str, Tolerance | None]


def for_each_output(
    operator: Operator, answer: Tolerances, outputs: Mapping[str, Tensor]
) -> tuple[ByOutput, list[str]]:
    """With the outputs that one array for all of them does not fit. Those are held to its least value."""
    if isinstance(answer, Mapping):
        named = by_own_names(operator, answer, "a tolerance")
        if not operator.signature.variadic("outputs") and (unknown := named.keys() - {*operator.outputs}):
            name = str(min(unknown))
            raise Mistake(
                f"a tolerance is given for {name!r}, which is no output; {suggestion(name, operator.outputs)}"
            )
        chosen = {name: _checked(named.get(name)) for name in outputs}
    else:
        chosen = dict.fromkeys(outputs, _checked(answer))
    unfit = {name: each for name, each in chosen.items() if each and not _fits(each, outputs[name])}
    for name, each in unfit.items():
        if isinstance(answer, Mapping) or len(unfit) == len(outputs):
            shapes = f"{list(np.shape(each.absolute))}, which does not fit {list(outputs[name].shape)}"
            raise Mistake(f"the absolute tolerance of {name} has shape {shapes}")
        chosen[name] = Tolerance(each.relative, float(np.nanmin(each.absolute, initial=np.inf)))
    return chosen, list(unfit)


def stated_tolerance(case: Case, output: TensorSpec) -> Tolerance | None:
    """None where the case leaves it to the operator. A case's own figures are meant for its floats."""
    if not output.dtype.startswith("float"):
        return Tolerance(0.0, output.tolerance) if output.dtype != "bool" and output.tolerance is not None else None
    absolute = case.tolerance if output.tolerance is None else output.tolerance
    relative = case.rel_tolerance if output.rel_tolerance is None else output.rel_tolerance
    return None if absolute is None and relative is None else Tolerance(relative or 0.0, absolute or 0.0)


def allows_nan(case: Case, output: TensorSpec) -> bool | None:
    return case.allow_nan if output.allow_nan is None else output.allow_nan


def summed(stated: Tolerance, own: Tolerance | None) -> Tolerance:
    return Tolerance(stated.relative + own.relative, stated.absolute + own.absolute) if own else stated


def _checked(given: object) -> Tolerance | None:
    if given is None:
        return None
    if not isinstance(given, Tolerance):
        raise Mistake(f"a tolerance is a Tolerance, None, or a dictionary of those, not {type(given).__name__}")
    if not isinstance(given.relative, Real) or np.asarray(given.absolute).dtype.kind not in "fiu":
        raise Mistake("a Tolerance takes a number as `relative`, and a number or an array as `absolute`")
    return given


def _fits(tolerance: Tolerance, tensor: Tensor) -> bool:
    own = np.shape(tolerance.absolute)
    return len(own) <= len(tensor.shape) and all(
        n in (1, m) for n, m in zip(own[::-1], tensor.shape[::-1], strict=False)
    )
