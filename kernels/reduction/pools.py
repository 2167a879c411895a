"""MaxPool and AveragePool. A NaN is the greatest of its window, and a window wholly in the padding gives 0."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, SUM, ULP, stored
from .._lib.builtin.layout import strides_of
from .._lib.builtin.slides import ATTRS, Slide, slides_of
from .._lib.builtin.validation import FLOATS, typed
from .pool import Pool
from .pool_variants import TUNABLES, add_variants
from .revealing import MAX_PROBED, UNIT, ties, within_a_unit
from .rules import extreme, of_nothing, summing

Where = tuple[Any, ...]


def _slides(problem: ops.Problem) -> list[Slide]:
    return slides_of(problem, ceil=problem.flag("ceil_mode"))


def _sides(problem: ops.Problem, dtypes: Sequence[str]) -> tuple[ops.Tensor, ops.Tensor, list[Slide]]:
    x, slides = typed(problem, "x", dtypes), _slides(problem)
    return x, ops.Tensor(x.dtype, (*x.shape[:2], *(slide.outputs for slide in slides))), slides


def _greatest(problem: ops.Problem) -> Pool:
    x, y, slides = _sides(problem, (*FLOATS, "int8", "uint8"))
    rule = extreme(x, greatest=True, ranked="indices" in problem)
    return Pool(x, y, slides, rule, column_major=problem.flag("storage_order"))


def _mean(problem: ops.Problem) -> Pool:
    x, y, slides = _sides(problem, FLOATS)
    return Pool(x, y, slides, summing(x, mean=True), counts_padding=problem.flag("count_include_pad"))


def _pool(name: str, outputs: Sequence[str], flag: str, pool_of: Callable[[ops.Problem], Pool]) -> ops.Operator:
    op = ops.Operator(name, inputs=["x"], outputs=outputs, attrs={**ATTRS, "ceil_mode": 0, flag: 0}, tunables=TUNABLES)
    op.shapes(lambda problem: {"y": (y := pool_of(problem).y), "indices": ops.Tensor("uint32", y.shape)})
    add_variants(op, pool_of)

    @op.traffic
    def under_the_windows(problem: ops.Problem) -> tuple[int, int]:
        x, y, slides, *_ = pool_of(problem)
        read = math.prod([*x.shape[:2], *(slide.touched for slide in slides)]) if y.size else 0
        return read * x.itemsize, y.nbytes + 4 * y.size * ("indices" in problem)

    return op


def _taps(slides: Sequence[Slide]) -> Iterator[tuple[Where, Where]]:
    """For each tap in the window's order: the outputs for which it lies inside the input, and where it lies."""
    along = []
    for slide in slides:
        inside = [(np.flatnonzero((at >= 0) & (at < slide.length)), at) for at in slide.places().T]
        along.append(
            [(slice(n[0], n[-1] + 1), slice(at[n[0]], at[n[-1]] + 1, slide.stride)) for n, at in inside if n.size]
        )
    for pairs in itertools.product(*along):
        outputs, inputs = zip(*pairs, strict=True)
        yield (..., *outputs), (..., *inputs)


def _in_torch(torch: Any, problem: ops.Problem, kind: str, **options: Any) -> Callable[..., Any]:
    slides = _slides(problem)
    even = all(slide.pad_before == slide.pad_after <= slide.taps // 2 for slide in slides)
    ops.require(even and len(slides) <= 3, "it pads both ends alike, by half a window at most, on up to three axes")
    taps, strides, pads = zip(*((slide.taps, slide.stride, slide.pad_before) for slide in slides), strict=True)
    pool, ceil = getattr(torch.nn.functional, f"{kind}_pool{len(slides)}d"), problem.flag("ceil_mode")
    return lambda x: pool(x, taps, strides, pads, ceil_mode=ceil, **options)


max_pool = _pool("MaxPool", ["y", "indices?"], "storage_order", _greatest)


@max_pool.tolerance
def _the_same_value(problem: ops.Problem, inputs: ops.Arrays) -> dict[str, ops.Tolerance | None]:
    """Either zero is a right maximum of both, and any NaN is NaN. Storing a float16 may flush a subnormal to zero."""
    flushed = float(np.finfo(np.float16).smallest_normal) if problem["x"].dtype == "float16" else 0.0
    return {"y": ops.Tolerance(absolute=flushed), "indices": None}


@max_pool.reference
def _greatest_of_each_window(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    x, pool = inputs["x"], _greatest(problem)
    # NumPy compares float16 slowly.
    x = x.astype(np.float32) if x.dtype == np.float16 else x
    y = np.full(pool.y.shape, of_nothing(pool.x.dtype, greatest=True), x.dtype)
    found, indices = np.zeros(y.shape[2:], np.bool_), np.zeros(y.shape, np.uint32)
    for outputs, taps in _taps(pool.slides):
        if "indices" in problem:
            wins = ~found[outputs] | (x[taps] > y[outputs]) | (np.isnan(x[taps]) & ~np.isnan(y[outputs]))
            indices[outputs] = np.where(wins, _flat_indices(x.shape, taps, pool.column_major), indices[outputs])
        np.maximum(y[outputs], x[taps], out=y[outputs])
        found[outputs] = True
    y[..., ~found] = 0
    return {"y": y, "indices": indices}


def _flat_indices(shape: Sequence[int], taps: Where, column_major: bool) -> ops.Array:
    strides = strides_of(shape)
    if column_major:
        strides[2:] = strides_of(shape[:1:-1])[::-1]
    parts = zip(shape, [slice(None), slice(None), *taps[1:]], strides, strict=True)
    return np.asarray(reduce(np.add.outer, (np.arange(length)[part] * stride for length, part, stride in parts)))


@max_pool.probes
def _below_zero(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """So that padding taken for zeros shows. The ramps put a large window's greatest at each of its ends."""
    if (x := inputs["x"]).dtype.kind == "f":
        yield ops.Probe("negative values", {"x": -1 - np.abs(x)})
    if x.dtype.kind == "f" and x.size <= MAX_PROBED:
        ramp = np.arange(x[0, 0].size).reshape(x.shape[2:]) % 2048
        directions = np.resize([1, -1], (*x.shape[:2], *[1] * ramp.ndim))
        special = rng.choice([np.nan, np.inf, -np.inf], x.shape)
        sparse = rng.random(x.shape) * 4 * _greatest(problem).taps < 1
        yield ops.Probe("ramps, NaN and infinities", {"x": np.where(sparse, special, ramp * directions)})
    if "indices" in problem:
        yield from ties(x, rng)


@max_pool.peer("torch")
def _greatest_in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    ops.require("indices" not in problem and problem["x"].dtype in FLOATS, "only floats without indices are compared")
    return _in_torch(torch, problem, "max", dilation=[slide.dilation for slide in _slides(problem)])


average_pool = _pool("AveragePool", ["y"], "count_include_pad", _mean)
average_pool.reference(lambda problem, inputs: {"y": _means(problem, inputs["x"])})


def _means(problem: ops.Problem, x: ops.Array) -> ops.Array:
    pool, wide = _mean(problem), x.astype(np.float64)
    y = np.zeros(pool.y.shape)
    for outputs, taps in _taps(pool.slides):
        y[outputs] += wide[taps]
    y /= np.maximum(1, reduce(np.multiply.outer, (slide.counts(pool.counts_padding) for slide in pool.slides)))
    return y


@average_pool.tolerance
def _of_a_sum_in_any_order(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    roundings = max(SUM, _mean(problem).taps / 2)
    return stored(problem["x"].dtype, DIVISION + 1, roundings * ULP * _means(problem, np.abs(inputs["x"])))


@average_pool.probes
def _exact_sums(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    x = inputs["x"]
    signs = np.array([-UNIT, UNIT], x.dtype)[rng.integers(2, size=x.shape, dtype=np.uint8)]
    yield ops.Probe("terms of one size", {"x": signs}, within_a_unit(x, _mean(problem).taps))


@average_pool.peer("torch")
def _mean_in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    ops.require(all(slide.dilation == 1 for slide in _slides(problem)), "it has no dilated mean")
    return _in_torch(torch, problem, "avg", count_include_pad=problem.flag("count_include_pad"))
