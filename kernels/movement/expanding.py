"""ONNX Expand: the input, broadcast."""

from collections.abc import Callable
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.layout import broadcast_axes
from .copying import plan_copy, view_of
from .moving import moving


def _expanded(problem: ops.Problem) -> tuple[int, ...]:
    own, wanted = problem["input"].shape, problem.integers("shape")
    if wanted is None:
        raise ops.Invalid("inputs", "Expand needs `shape`")
    try:
        return np.broadcast_shapes(own, wanted)
    except ValueError:
        raise ops.Invalid(problem.place("shape"), f"{wanted} does not broadcast with {list(own)}") from None


expand = moving("Expand", ["input"], "output", parameters=["shape"])
expand.shapes(lambda problem: {"output": ops.Tensor(problem["input"].dtype, _expanded(problem))})
expand.reference(lambda problem, inputs: {"output": np.broadcast_to(inputs["input"], _expanded(problem))})


@expand.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    axes = broadcast_axes(problem["input"].shape, _expanded(problem))
    return plan_copy(view_of(problem, "input", "output", axes), gpu, tunables)


@expand.peer("torch")
def _torch_expand(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    shape = _expanded(problem)
    return lambda x: x.expand(shape).clone(memory_format=torch.contiguous_format)
