"""ONNX Split."""

from collections.abc import Callable
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.layout import around
from .moving import TUNABLES, moving, resized
from .parts import plan_split

op = moving(
    "Split",
    ["input"],
    "parts*",
    {"WORKGROUP_SIZE": TUNABLES["WORKGROUP_SIZE"]},
    attrs={"axis": 0, "num_outputs": None},
    parameters=["split"],
)


def _sizes(problem: ops.Problem) -> list[int]:
    """From `split`, or from `num_outputs`, or else as the case declares its outputs."""
    axis, count = problem.axis("axis", "input"), len(problem.outputs)
    length, sizes = problem["input"].shape[axis], problem.integers("split")
    if not count:
        raise ops.Invalid("outputs", "Split needs at least one")
    if problem.attrs["num_outputs"] is not None and problem.integer("num_outputs") != count:
        raise ops.Invalid(problem.place("num_outputs"), f"must be {count}, as many as the case has outputs")
    if sizes:
        if len(sizes) != count or min(sizes) < 0 or sum(sizes) != length:
            raise ops.Invalid(problem.place("split"), f"must be {count} sizes that add up to {length}, not {sizes}")
        return sizes
    if problem.attrs["num_outputs"] is not None:
        size = ops.ceil_div(length, count)
        if size * (count - 1) > length:
            raise ops.Invalid(problem.place("num_outputs"), f"{length} is too short for {count - 1} parts of {size}")
        return [*[size] * (count - 1), length - size * (count - 1)]
    declared = [sum(tensor.shape[axis : axis + 1]) for tensor in problem.outputs.values()]
    if sum(declared) == length:
        return declared
    if length % count:
        raise ops.Invalid("outputs", f"their lengths on axis {axis} must add up to {length}, not {sum(declared)}")
    return [length // count] * count


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    parts = (resized(problem["input"], problem.axis("axis", "input"), size) for size in _sizes(problem))
    return dict(zip(problem.outputs, parts, strict=True))


@op.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    parts = np.split(inputs["input"], np.cumsum(_sizes(problem))[:-1], problem.axis("axis", "input"))
    return dict(zip(problem.outputs, parts, strict=True))


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    rows = around(problem["input"].shape, problem.axis("axis", "input"))[0]
    return plan_split("input", shapes(problem), rows, gpu, tunables)


@op.peer("torch")
def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    sizes, axis = _sizes(problem), problem.axis("axis", "input")
    # torch.split itself only makes views.
    return lambda x: tuple(torch.split_with_sizes_copy(x, sizes, axis))
