"""The operators that reduce whole axes. A NaN is the extreme of any set that has one, as in NumPy."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, SUM, ULP, stored
from .._lib.builtin.validation import ANY, FLOATS, NUMBERS, WORDS, typed
from .reduction_variants import TUNABLES, Reduction, add_variants
from .revealing import exact_sums, planted_extremes, ties
from .rules import Rule, extreme, of_nothing, summing
from .sets import sets_of

Axes = Callable[[ops.Problem], tuple[int, ...]]
_LISTING = {"attrs": {"keepdims": 1, "noop_with_empty_axes": 0}, "parameters": ["axes"]}


def _listed(problem: ops.Problem) -> tuple[int, ...]:
    every = () if problem.flag("noop_with_empty_axes") else range(len(problem["x"].shape))
    return tuple(sorted(problem.axes("axes", "x") or every))


def _spatial(problem: ops.Problem) -> tuple[int, ...]:
    if (rank := len(problem["x"].shape)) < 2:
        raise ops.Invalid("inputs.x.shape", "needs an axis of images and one of channels")
    return tuple(range(2, rank))


def _one_axis(problem: ops.Problem) -> tuple[int, ...]:
    problem.flag("select_last_index")
    if not problem["x"].shape[axis := problem.axis("axis", "x")]:
        raise ops.Invalid("inputs.x.shape", f"axis {axis} is empty, so it has no greatest element")
    return (axis,)


def _keeps(problem: ops.Problem) -> bool:
    return "keepdims" not in problem.attrs or problem.flag("keepdims")


def _reducing(
    name: str,
    dtypes: Sequence[str],
    axes_of: Axes,
    rule_of: Callable[[ops.Problem], Rule],
    options: Mapping[str, Any],
    indexes: bool = False,
) -> ops.Operator:
    op = ops.Operator(name, inputs=["x"], outputs=["y"], tunables=TUNABLES, **options)

    def output(problem: ops.Problem) -> ops.Tensor:
        x, axes, keep = typed(problem, "x", dtypes), axes_of(problem), _keeps(problem)
        shape = [1 if axis in axes else length for axis, length in enumerate(x.shape) if keep or axis not in axes]
        return ops.Tensor("uint32" if indexes else x.dtype, tuple(shape))

    op.shapes(lambda problem: {"y": output(problem)})
    add_variants(op, lambda p: Reduction(sets_of(p["x"], axes_of(p)), rule_of(p), output(p)))
    return op


def _with_peers(op: ops.Operator, function: str, axes_of: Axes) -> None:
    @op.peer("torch")
    @op.peer("cupy")
    def natively(library: Any, problem: ops.Problem) -> Callable[..., Any]:
        axes, keep = axes_of(problem), _keeps(problem)
        ops.require(bool(axes), "it takes no axes to mean all of them")
        return lambda x: getattr(library, function)(x, axes, keepdims=keep)


def _extreme(name: str, greatest: bool) -> None:
    op = _reducing(name, ANY, _listed, lambda problem: extreme(problem["x"], greatest=greatest), _LISTING)
    _with_peers(op, "amax" if greatest else "amin", _listed)
    # Equal values, not equal bits: either zero is a right extreme of both, and any NaN is NaN.
    op.tolerance(lambda problem, inputs: ops.Tolerance())
    op.probes(lambda problem, inputs, rng: planted_extremes(inputs["x"], _listed(problem), greatest, rng))

    @op.reference
    def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
        choose: Callable[..., ops.Array] = np.max if greatest else np.min
        initial = of_nothing(problem["x"].dtype, greatest)
        return {"y": choose(inputs["x"], _listed(problem), keepdims=_keeps(problem), initial=initial)}


def _summable(count: int) -> tuple[int, int]:
    """The range within which so many terms cannot overflow an int32."""
    most = (2**31 - 1) // count
    return -most, most


def _sum(name: str, dtypes: Sequence[str], axes_of: Axes, options: Mapping[str, Any], mean: bool) -> None:
    op = _reducing(name, dtypes, axes_of, lambda problem: summing(problem["x"], mean=mean), options)
    _with_peers(op, "mean" if mean else "sum", axes_of)

    def divisor(problem: ops.Problem) -> int:
        return max(1, math.prod(problem["x"].shape[axis] for axis in axes_of(problem))) if mean else 1

    def combined(problem: ops.Problem, x: ops.Array) -> ops.Array:
        sums = x.sum(axes_of(problem), np.float64 if x.dtype.kind == "f" else x.dtype, keepdims=_keeps(problem))
        return np.asarray(sums / divisor(problem), sums.dtype)

    op.reference(lambda problem, inputs: {"y": combined(problem, inputs["x"])})
    op.probes(lambda problem, inputs, rng: exact_sums(inputs["x"], axes_of(problem), divisor(problem), rng))

    @op.tolerance
    def of_the_magnitudes(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance | None:
        if (dtype := problem["x"].dtype) not in FLOATS:
            return None
        return stored(dtype, (DIVISION + 1) * mean, SUM * ULP * combined(problem, np.abs(inputs["x"])))

    if mean:
        # ONNX does not say what the mean of a sum that overflows is.
        op.ranges(lambda problem: {"x": _summable(divisor(problem))})


_extreme("ReduceMin", greatest=False)
_extreme("ReduceMax", greatest=True)
_sum("ReduceSum", WORDS, _listed, _LISTING, mean=False)
_sum("ReduceMean", WORDS, _listed, _LISTING, mean=True)
_sum("GlobalAveragePool", FLOATS, _spatial, {}, mean=True)

arg_max = _reducing(
    "ArgMax",
    NUMBERS,
    _one_axis,
    lambda problem: extreme(problem["x"], greatest=True, ranked=True, last=problem.flag("select_last_index")),
    {"attrs": {"axis": 0, "keepdims": 1, "select_last_index": 0}},
    indexes=True,
)


@arg_max.reference
def _where_the_greatest_is(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    x, [axis], last = inputs["x"], _one_axis(problem), problem.flag("select_last_index")
    found = np.argmax(np.flip(x, axis) if last else x, axis, keepdims=_keeps(problem))
    return {"y": np.asarray(x.shape[axis] - 1 - found if last else found, np.uint32)}


@arg_max.probes
def _at_the_edges_and_tied(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> list[ops.Probe]:
    return [*planted_extremes(inputs["x"], _one_axis(problem), True, rng), *ties(inputs["x"], rng)]


@arg_max.peer("torch")
def _in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    ops.require(not problem.flag("select_last_index"), "it finds only the first of several")
    return lambda x: torch.argmax(x, *_one_axis(problem), keepdim=_keeps(problem))
