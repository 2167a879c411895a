"""CumSum."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import SUM, ULP, stored
from .._lib.builtin.layout import around
from .._lib.builtin.mailbox import patience_on
from .._lib.builtin.validation import WORDS, typed
from .revealing import odd_steps
from .scan_tiling import cooperative_tile, narrow_tile, serial_tile
from .scanning import Scan, plan_lookback, plan_passes

op = ops.Operator(
    "CumSum",
    inputs=["x"],
    outputs=["y"],
    attrs={"exclusive": 0, "reverse": 0},
    parameters=["axis"],
    # 0 leaves the choice to the planner.
    tunables={"WORKGROUP_SIZE": [0, 128, 512], "ITEMS_PER_THREAD": [0, 2, 8], "LINES_PER_GROUP": [0, 8]},
)


def _scan(problem: ops.Problem) -> Scan:
    x, axis = typed(problem, "x", WORDS), problem.axis("axis", "x")
    sides = around(x.shape, axis)
    return Scan("x", "y", ops.Tensor(x.dtype, sides), problem.flag("exclusive"), problem.flag("reverse"))


op.shapes(lambda problem: {"y": ops.Tensor(_scan(problem).tensor.dtype, problem["x"].shape)})
op.reference(lambda problem, inputs: {"y": _running_sums(problem, inputs["x"])})


def _running_sums(problem: ops.Problem, x: ops.Array) -> ops.Array:
    scan = _scan(problem)
    sums = np.zeros(scan.tensor.shape, np.float64 if x.dtype.kind == "f" else x.dtype)
    terms, ordered = (each[:, :: -1 if scan.reverse else 1] for each in (x.reshape(sums.shape), sums))
    if scan.exclusive:
        ordered[:, 1:] = terms[:, :-1]
    else:
        ordered[...] = terms
    if scan.lines < 64 or scan.inner == 1:
        np.cumsum(ordered, axis=1, out=ordered)
    else:
        # NumPy's cumsum walks one strided line at a time, which is many times slower than this.
        for row in range(1, scan.length):
            ordered[:, row] += ordered[:, row - 1]
    return sums.reshape(x.shape)


@op.tolerance
def _of_the_magnitudes_so_far(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance | None:
    if (x := inputs["x"]).dtype.kind != "f":
        return None
    error = _running_sums(problem, np.abs(x))
    error *= SUM * ULP
    return stored(x.dtype.name, absolute=error)


@op.probes
def _exact_sums(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """No term is zero, and every run of terms has a sum that float16 holds, so one dropped or doubled term shows."""
    if (x := inputs["x"]).dtype.kind == "f":
        yield ops.Probe("small integers", {"x": odd_steps(_scan(problem).tensor.shape, 400, rng)}, ops.Tolerance())
    else:
        yield ops.Probe("sums that wrap", {"x": rng.integers(1 << 32, size=x.shape, dtype=np.uint32).view(x.dtype)})


@op.variant
def narrow(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    scan = _scan(problem)
    tile = narrow_tile(scan, gpu, tunables)
    if tile.seating.parts == 1:
        return plan_passes(scan, lambda _: tile, gpu)
    return plan_lookback(scan, tile, gpu, patience_on(gpu, tunables))


@op.variant
def lookback(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    scan = _scan(problem)
    return plan_lookback(scan, cooperative_tile(scan, gpu, tunables), gpu, patience_on(gpu, tunables))


@op.variant
def tiles(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_passes(_scan(problem), partial(cooperative_tile, gpu=gpu, tunables=tunables), gpu)


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_passes(_scan(problem), partial(serial_tile, threads=tunables["WORKGROUP_SIZE"] or 64), gpu)


@op.peer("torch")
@op.peer("cupy")
def _natively(library: Any, problem: ops.Problem) -> Callable[..., Any]:
    scan, axis = _scan(problem), problem.axis("axis", "x")
    ops.require(not scan.exclusive and not scan.reverse, "it has no exclusive or reverse scan")
    return lambda x: library.cumsum(x, axis, dtype=x.dtype)
