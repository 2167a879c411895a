"""ONNX ReduceMin. A NaN anywhere in a set is that set's minimum, as in NumPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from farm import ops

from .._lib.gather import Gather
from .._lib.layout import Axis, gpu_input
from .._lib.mailbox import patience_on
from .passes import plan_passes, plan_posting
from .revealing import planted_minima
from .teams import alone, cooperating, widest_for_each_row

op = ops.Operator(
    "ReduceMin",
    inputs=["x"],
    outputs=["y"],
    attrs={"keepdims": 1, "noop_with_empty_axes": 0},
    parameters=["axes"],
    # 0 leaves the choice to the planner.
    tunables={"WORKGROUP_SIZE": [256, 128, 64], "LOADS_PER_THREAD": [0, 2, 8], "LINES_PER_GROUP": [0, 2, 32]},
)


def reduced_axes(problem: ops.Problem) -> tuple[int, ...]:
    every = () if problem.flag("noop_with_empty_axes") else range(len(problem["x"].shape))
    return tuple(sorted(problem.axes("axes", "x") or every))


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    x, axes, keep = gpu_input(problem, "x"), reduced_axes(problem), problem.flag("keepdims")
    shape = [1 if axis in axes else length for axis, length in enumerate(x.shape) if keep or axis not in axes]
    return {"y": ops.Tensor(x.dtype, tuple(shape))}


@op.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    x = inputs["x"]
    of_nothing = np.inf if x.dtype.kind == "f" else True if x.dtype == np.bool_ else np.iinfo(x.dtype).max
    return {"y": np.min(x, axis=reduced_axes(problem), keepdims=problem.flag("keepdims"), initial=of_nothing)}


@op.tolerance
def tolerance(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    # Equal values, not equal bits: either zero is a right minimum of both, and any NaN is NaN.
    return ops.Tolerance()


@op.probes
def probes(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    return planted_minima(inputs["x"], reduced_axes(problem), rng)


@op.variant
def copy(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    x = problem["x"]
    ops.require(all(x.shape[axis] == 1 for axis in reduced_axes(problem)), "there is something to reduce")
    return Gather("x", "y", x, [Axis(x.size, 1)]).by_vectors(tunables["WORKGROUP_SIZE"], steps=1)


@op.variant
def wide(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_passes(problem["x"], reduced_axes(problem), partial(widest_for_each_row, gpu=gpu), gpu.subgroups)


@op.variant
def posting(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    choose = partial(cooperating, tunables=tunables)
    return plan_posting(problem["x"], reduced_axes(problem), choose, gpu.subgroups, patience_on(gpu, tunables))


@op.variant
def subgroups(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    plan = plan_passes(problem["x"], reduced_axes(problem), partial(cooperating, tunables=tunables), subgroups=True)
    ops.require(any(step.constants.get("by_subgroups") for step in plan.dispatches), "no row needs a whole workgroup")
    return plan


@op.variant
def teams(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_passes(problem["x"], reduced_axes(problem), partial(cooperating, tunables=tunables), subgroups=False)


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    choose = partial(alone, threads=tunables["WORKGROUP_SIZE"])
    return plan_passes(problem["x"], reduced_axes(problem), choose, subgroups=False)


@op.peer("torch")
@op.peer("cupy")
def natively(library: Any, problem: ops.Problem) -> Callable[..., Any]:
    axes, keep = reduced_axes(problem), problem.flag("keepdims")
    return lambda x: library.amin(x, axes, keepdims=keep)
