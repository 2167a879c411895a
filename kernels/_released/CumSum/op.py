"""ONNX CumSum. float16 is summed in float32, and integers wrap."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from farm import ops

from .._lib.layout import gpu_input, is_half
from .._lib.mailbox import patience_on
from .passes import Scan, plan_scan
from .tiling import cooperative_tile, serial_tile

op = ops.Operator(
    "CumSum",
    inputs=["x"],
    outputs=["y"],
    attrs={"exclusive": 0, "reverse": 0},
    parameters=["axis"],
    # 0 leaves the choice to the planner.
    tunables={"WORKGROUP_SIZE": [0, 128, 512], "ITEMS_PER_THREAD": [0, 2, 8], "LINES_PER_GROUP": [0, 8]},
)

# Each of this many float32 roundings may add 2^-24 of the magnitudes summed so far. It covers a tree of any depth.
_ROUNDINGS = 32


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    _scan(problem)
    return {"y": problem["x"]}


def _scan(problem: ops.Problem) -> Scan:
    x, axis = gpu_input(problem, "x", allow_bool=False), problem.axis("axis", "x")
    outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    scalar = "f32" if x.dtype.startswith("float") else "u32"
    exclusive, reverse = problem.flag("exclusive"), problem.flag("reverse")
    return Scan("x", "y", outer, x.shape[axis], inner, scalar, is_half(x), exclusive, reverse)


def _running_sums(problem: ops.Problem, x: ops.Array) -> ops.Array:
    scan = _scan(problem)
    sums = np.zeros((scan.outer, scan.length, scan.inner), np.float64 if x.dtype.kind == "f" else x.dtype)
    terms, ordered = (each[:, :: -1 if scan.reverse else 1] for each in (x.reshape(sums.shape), sums))
    if scan.exclusive:
        ordered[:, 1:] = terms[:, :-1]
    else:
        ordered[...] = terms
    if scan.outer * scan.inner < 64 or scan.inner == 1:
        np.cumsum(ordered, axis=1, out=ordered)
    else:
        # NumPy's cumsum walks one strided line at a time, which is many times slower than this.
        for row in range(1, scan.length):
            ordered[:, row] += ordered[:, row - 1]
    return sums.reshape(x.shape)


@op.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    return {"y": _running_sums(problem, inputs["x"])}


@op.tolerance
def tolerance(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance | None:
    x = inputs["x"]
    if x.dtype.kind != "f":
        return None
    # Storing may round either way, and may flush a subnormal to zero.
    stored = np.finfo(x.dtype)
    summing = _running_sums(problem, np.abs(x))
    summing *= _ROUNDINGS * 2.0**-24
    summing += float(stored.smallest_normal)
    return ops.Tolerance(relative=float(stored.eps), absolute=summing)


@op.probes
def probes(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    x = inputs["x"]
    if x.dtype.kind != "f":
        yield ops.Probe("sums that wrap", {"x": rng.integers(1 << 32, size=x.shape, dtype=np.uint32).view(x.dtype)})
        return
    # The steps between random levels that are odd and even in turn. No term is zero, and every run of
    # terms has a sum that float16 holds exactly, so one dropped or doubled term shows.
    scan = _scan(problem)
    levels = 2 * rng.integers(-400, 400, (scan.outer, scan.length + 1, scan.inner), np.int16)
    levels[:, 1::2] += 1
    yield ops.Probe("small integers", {"x": np.diff(levels, axis=1)}, ops.Tolerance())


@op.variant
def lookback(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    choose = partial(cooperative_tile, gpu=gpu, tunables=tunables)
    return plan_scan(_scan(problem), choose, gpu.f16, patience_on(gpu, tunables))


@op.variant
def tiles(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_scan(_scan(problem), partial(cooperative_tile, gpu=gpu, tunables=tunables), gpu.f16)


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_scan(_scan(problem), partial(serial_tile, threads=tunables["WORKGROUP_SIZE"] or 64), gpu.f16)


@op.peer("torch")
@op.peer("cupy")
def natively(library: Any, problem: ops.Problem) -> Callable[..., Any]:
    scan, axis = _scan(problem), problem.axis("axis", "x")
    ops.require(not scan.exclusive and not scan.reverse, "it has no exclusive or reverse scan")
    return lambda x: library.cumsum(x, axis)
