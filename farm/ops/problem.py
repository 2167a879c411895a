"""From a case to the problem that its operator sees."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from farm.model.case import Case, TensorSpec
from farm.model.spelling import suggestion
from farm.model.tensor import Tensor
from farm.ops.loader import KernelError
from farm.ops.operator import Invalid, Operator, Problem

# Parameters index a tensor's axes, so a handful is all that any case needs.
MAX_PARAMETER_VALUES = 1024


def pose(operator: Operator, case: Case) -> Problem:
    """Raises Invalid if the case lacks an input, or gives a parameter no fixed values."""
    for name in operator.inputs:
        if name not in case.inputs:
            raise Invalid("inputs", f"{operator.name} needs an input named {name!r}")
    known = {*operator.attrs, *operator.parameters}
    attrs: dict[str, Any] = dict.fromkeys(operator.parameters) | operator.attrs
    attrs |= {name: value for name, value in case.args.items() if name in known} | case.attrs
    attrs |= {name: _values(name, case.inputs[name]) for name in operator.parameters if name in case.inputs}
    sections: dict[str, Mapping[str, Any]] = {"args": case.args, "attrs": case.attrs, "inputs": case.inputs}
    given_in = {name: section for section, names in sections.items() for name in names}
    return Problem({name: case.inputs[name].tensor for name in operator.inputs}, attrs, given_in)


def output_tensors(operator: Operator, problem: Problem) -> dict[str, Tensor]:
    assert operator.hooks.shapes
    outputs = operator.hooks.shapes(problem)
    return {name: Tensor(outputs[name].dtype, tuple(map(int, outputs[name].shape))) for name in operator.outputs}


def traffic(operator: Operator, problem: Problem) -> tuple[int, int]:
    """The bytes that the operator must read, and must write."""
    whole = _total_bytes(problem.inputs), _total_bytes(output_tensors(operator, problem))
    if not (hook := operator.hooks.traffic):
        return whole
    read, written = hook(problem)
    for claimed, limit, what in (
        (read, whole[0], "read, but the inputs"),
        (written, whole[1], "written, but the outputs"),
    ):
        if not 0 <= claimed <= limit:
            raise _mistake(hook, f"@op.traffic claims {claimed:,} bytes {what} hold {limit:,}")
    return int(read), int(written)


def integer_ranges(operator: Operator, problem: Problem) -> dict[str, tuple[int, int]]:
    """The ranges that the operator declares, cut to their dtypes. One for an input of another type is ignored."""
    if not (hook := operator.hooks.ranges):
        return {}
    ranges = {}
    for name, (low, high) in hook(problem).items():
        if name not in problem.inputs:
            raise _mistake(hook, f"@op.ranges names {name!r}, which is no input; {suggestion(name, problem.inputs)}")
        if "int" in problem[name].dtype and problem[name].size:
            limits = np.iinfo(problem[name].dtype)
            ranges[name] = math.ceil(max(low, limits.min)), math.floor(min(high, limits.max))
            if ranges[name][0] > ranges[name][1]:
                raise _mistake(hook, f"@op.ranges gives {name} {low} to {high}, which holds no {limits.dtype}")
    return ranges


def _mistake(hook: Callable[..., Any], cause: str) -> KernelError:
    code = getattr(hook, "__code__", None)
    return KernelError(f"{code.co_filename}:{code.co_firstlineno}: {cause}" if code else cause)


def _total_bytes(tensors: Mapping[str, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors.values())


def _values(name: str, spec: TensorSpec) -> Any:
    if not spec.given:
        raise Invalid(f"inputs.{name}", "shapes the plan, so it needs `data` or a constant `value`")
    if spec.tensor.size > MAX_PARAMETER_VALUES:
        raise Invalid(f"inputs.{name}.shape", f"has more than {MAX_PARAMETER_VALUES} values")
    values = spec.data if spec.data is not None else [spec.value or 0] * spec.tensor.size
    return values if spec.shape or not values else values[0]
