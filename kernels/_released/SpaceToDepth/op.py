"""ONNX SpaceToDepth: each block of an image becomes a stack of channels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from farm import ops

from .._lib.gather import Gather, telling_bits
from .._lib.layout import Axis, gpu_input, strides_of
from .transpose import plan_transpose

op = ops.Operator(
    "SpaceToDepth",
    inputs=["input"],
    outputs=["output"],
    attrs={"blocksize": None, "mode": "DCR"},
    # 0 leaves the choice to the planner.
    tunables={"WORKGROUP_SIZE": [0, 64, 128, 256], "STORE_LANES": [0, 1, 2, 4], "THREADS_ALONG": [0, 8, 32]},
)

# The output's order of the axes (image, channel, block row, row in block, block column, column in block).
_ORDERS = {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)}


def _blocked_shape(problem: ops.Problem) -> tuple[int, ...]:
    images, channels, height, width = problem["input"].shape
    block = problem.integer("blocksize")
    return images, channels, height // block, block, width // block, block


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    tensor, block = gpu_input(problem, "input"), problem.integer("blocksize")
    if len(tensor.shape) != 4:
        raise ops.Invalid("inputs.input.shape", f"must have rank 4 (N, C, H, W), not {len(tensor.shape)}")
    images, channels, height, width = tensor.shape
    if block < 1:
        raise ops.Invalid(problem.place("blocksize"), f"must be at least 1, not {block}")
    if height % block or width % block:
        raise ops.Invalid(problem.place("blocksize"), f"{block} does not divide height {height} and width {width}")
    if problem.attrs["mode"] not in tuple(_ORDERS):
        raise ops.Invalid(problem.place("mode"), f"must be DCR or CRD, not {problem.attrs['mode']!r}")
    return {"output": ops.Tensor(tensor.dtype, (images, channels * block * block, height // block, width // block))}


@op.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    return {"output": _with_arrays(problem)(inputs["input"])}


@op.probes
def probes(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    return telling_bits("input", inputs["input"], rng)


@op.variant
def transpose(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    images, channels, *_ = problem["input"].shape
    # In CRD mode each channel's planes stay together, as if it were an image of its own.
    stacks = images * channels if problem.attrs["mode"] == "CRD" else images
    return plan_transpose(problem["input"], problem.integer("blocksize"), stacks, tunables)


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    shape = _blocked_shape(problem)
    axes = [Axis(shape[axis], strides_of(shape)[axis]) for axis in _ORDERS[problem.attrs["mode"]]]
    return Gather("input", "output", problem["input"], axes).by_words(tunables["WORKGROUP_SIZE"] or 256)


def _with_arrays(problem: ops.Problem) -> Callable[..., Any]:
    blocked, order, shape = _blocked_shape(problem), _ORDERS[problem.attrs["mode"]], shapes(problem)["output"].shape
    return lambda image: image.reshape(blocked).transpose(order).copy().reshape(shape)


@op.peer("torch")
def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    blocked, order, shape = _blocked_shape(problem), _ORDERS[problem.attrs["mode"]], shapes(problem)["output"].shape
    dense = torch.contiguous_format
    return lambda image: image.reshape(blocked).permute(order).clone(memory_format=dense).reshape(shape)


@op.peer("cupy")
def in_cupy(cupy: Any, problem: ops.Problem) -> Callable[..., Any]:
    return _with_arrays(problem)
