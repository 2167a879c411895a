"""ONNX Equal, with broadcasting in both directions."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from farm import ops

from .._lib.cells import read_cells
from .._lib.layout import Axis, gpu_input, is_half, merged, strides_of, vector
from .revealing import near_misses, plant_matches

op = ops.Operator("Equal", inputs=["a", "b"], outputs=["c"], tunables={"WORKGROUP_SIZE": [256, 128, 64]})

_INFINITY_BITS = {"float32": 0x7F800000, "float16": 0x7C00}


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    a, b = gpu_input(problem, "a"), gpu_input(problem, "b")
    if a.dtype != b.dtype:
        raise ops.Invalid("inputs.b.dtype", f"is {b.dtype}, but a is {a.dtype}")
    pairs = list(zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1))[::-1]
    if any(left != right and 1 not in (left, right) for left, right in pairs):
        raise ops.Invalid("inputs.b.shape", f"{list(b.shape)} does not broadcast with a's {list(a.shape)}")
    return {"c": ops.Tensor("bool", tuple(right if left == 1 else left for left, right in pairs))}


@op.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    return {"c": inputs["a"] == inputs["b"]}


@op.plant
def plant(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> None:
    plant_matches(inputs["a"], inputs["b"], rng)


@op.probes
def probes(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    return near_misses(inputs["a"], inputs["b"], rng)


class Operand(NamedTuple):
    """How a thread fetches its elements: `lanes` in one load, or with a lookup `per_lane`."""

    axes: list[Axis]
    lanes: int
    per_lane: bool


def _operand(tensor: ops.Tensor, shape: tuple[int, ...], lanes: int) -> Operand:
    own = (1,) * (len(shape) - len(tensor.shape)) + tensor.shape
    strides = [stride * (length > 1) for length, stride in zip(own, strides_of(own), strict=True)]
    axes = merged(map(Axis, shape, strides))
    stays_in_run = len(axes) == 1 or axes[-1].length % lanes == 0
    return Operand(axes, lanes if stays_in_run and axes[-1].stride else 1, per_lane=not stays_in_run)


def _plan(problem: ops.Problem, threads: int, lanes: int) -> ops.Plan:
    output, half = shapes(problem)["c"], is_half(problem["a"])
    operands = {name: _operand(problem[name], output.shape, lanes) for name in op.inputs}
    reads = [read_cells(name, name, half, operand.lanes) for name, operand in operands.items()]
    step = ops.dispatch(
        "compare.wgsl",
        [*reads, ops.write("c", vector("u32", lanes))],
        groups=ops.ceil_div(output.size, threads * lanes),
        threads=threads,
        operands=operands,
        half=half,
        infinity=_INFINITY_BITS.get(problem["a"].dtype),
        LANES=lanes,
        COUNT=output.size,
    )
    return ops.Plan([step])


@op.variant
def vectors(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return _plan(problem, tunables["WORKGROUP_SIZE"], lanes=4)


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return _plan(problem, tunables["WORKGROUP_SIZE"], lanes=1)


@op.peer("torch")
@op.peer("cupy")
def natively(library: Any, problem: ops.Problem) -> Callable[..., Any]:
    return lambda a, b: a == b
