"""ONNX Slice: a strided view of the input, copied."""

import math
from collections.abc import Callable
from typing import Any

from farm import ops

from .._lib.builtin.layout import Axis, strides_of
from .copying import View, plan_copy, view_of
from .moving import moving

slice_ = moving("Slice", ["data"], "output", parameters=["starts", "ends", "axes", "steps"])

_GREATEST = (2**31 - 1, 2**63 - 1)


def kept_indices(problem: ops.Problem) -> list[range]:
    """For each axis of the input, the indices that the output takes."""
    shape = problem["data"].shape
    starts, ends = problem.integers("starts"), problem.integers("ends")
    if starts is None or ends is None:
        raise ops.Invalid("inputs", "Slice needs `starts` and `ends`")
    if len(starts) > len(shape):
        raise ops.Invalid(problem.place("starts"), f"has {len(starts)} values, but data has rank {len(shape)}")
    axes, steps = problem.axes("axes", "data"), problem.integers("steps")
    for name, values in (("ends", ends), ("axes", axes), ("steps", steps)):
        if values is not None and len(values) != len(starts):
            raise ops.Invalid(problem.place(name), f"has {len(values)} values, but starts has {len(starts)}")
    kept = [range(length) for length in shape]
    for axis, start, end, step in zip(
        axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True
    ):
        if step == 0:
            raise ops.Invalid(problem.place("steps"), f"a step cannot be 0 (axis {axis})")
        # Going backwards, such an end leaves nothing in ONNX and everything in ONNX Runtime. The case's output decides.
        if (
            step < 0
            and end in _GREATEST
            and "output" in problem
            and any(problem.outputs["output"].shape[axis : axis + 1])
        ):
            end = -shape[axis] - 1
        kept[axis] = _clamped(shape[axis], start, end, step)
    return kept


def _clamped(length: int, start: int, end: int, step: int) -> range:
    start, end = (index + length if index < 0 else index for index in (start, end))
    if step > 0:
        return range(min(max(start, 0), length), min(max(end, 0), length), step)
    # Unlike Python, ONNX clamps a backward start that lies before the axis to its first element.
    return range(min(max(start, 0), length - 1), min(max(end, -1), length - 1), step)


def _python_slices(problem: ops.Problem) -> tuple[slice, ...]:
    return tuple(
        slice(kept.start, kept.stop if kept.stop >= 0 else None, kept.step) if kept else slice(0)
        for kept in kept_indices(problem)
    )


@slice_.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    return {"output": ops.Tensor(problem["data"].dtype, tuple(map(len, kept_indices(problem))))}


@slice_.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    return {"output": inputs["data"][_python_slices(problem)]}


@slice_.traffic
def traffic(problem: ops.Problem) -> tuple[int, int]:
    nbytes = math.prod(map(len, kept_indices(problem))) * problem["data"].itemsize
    return nbytes, nbytes


def _view(problem: ops.Problem, *, pairs: bool) -> View:
    kept = list(zip(kept_indices(problem), strides_of(problem["data"].shape), strict=True))
    axes = [Axis(len(each), each.step * stride) for each, stride in kept]
    return view_of(problem, "data", "output", axes, sum(each.start * stride for each, stride in kept), pairs=pairs)


@slice_.variant
def vectors(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_copy(_view(problem, pairs=True), gpu, tunables)


@slice_.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    """The view as it is, with no elements paired and no vectors turned."""
    return plan_copy(_view(problem, pairs=False), gpu, tunables, turns=False)


@slice_.peer("torch")
def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    # PyTorch has no negative steps: it takes the same elements forwards, and flips them.
    kept = kept_indices(problem)
    forwards = tuple(slice(min(each), max(each) + 1, abs(each.step)) for each in kept)
    backwards = [axis for axis, each in enumerate(kept) if each.step < 0]
    if backwards:
        return lambda data: data[forwards].flip(backwards)
    return lambda data: data[forwards].clone(memory_format=torch.contiguous_format)


@slice_.peer("cupy")
def in_cupy(cupy: Any, problem: ops.Problem) -> Callable[..., Any]:
    slices = _python_slices(problem)
    return lambda data: data[slices].copy()
