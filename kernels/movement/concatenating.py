"""ONNX Concat."""

from collections.abc import Callable
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.layout import around
from .._lib.builtin.validation import require_one_dtype
from .moving import moving, resized
from .parts import plan_concat

op = moving("Concat", ["parts*"], "c", attrs={"axis": None})
op.reference(lambda problem, inputs: {"c": np.concatenate([inputs[n] for n in problem.inputs], axis_of(problem))})


def axis_of(problem: ops.Problem) -> int:
    return problem.axis("axis", next(iter(problem.inputs)))


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    (name, first), axis = next(iter(problem.inputs.items())), axis_of(problem)
    require_one_dtype(problem, list(problem.inputs))
    for other, tensor in problem.inputs.items():
        if len(tensor.shape) != len(first.shape) or resized(tensor, axis) != resized(first, axis):
            cause = f"{list(tensor.shape)} may differ from {name}'s {list(first.shape)} only on axis {axis}"
            raise ops.Invalid(f"inputs.{other}.shape", cause)
    return {"c": resized(first, axis, sum(tensor.shape[axis] for tensor in problem.inputs.values()))}


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_concat(problem.inputs, "c", around(shapes(problem)["c"].shape, axis_of(problem))[0], gpu, tunables)


@op.peer("torch")
def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    axis = axis_of(problem)
    return lambda *parts: torch.cat(parts, axis)
