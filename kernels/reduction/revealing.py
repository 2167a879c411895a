"""Inputs whose deciding elements are where a careless reduction does not look."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, stored

# Few outputs can each test only one place, so cases up to this size get more sets of inputs.
MAX_PROBED = 1 << 22
# Fifteen of these fit a float16, and one of them still shows in the mean of 30 million.
UNIT = 2048


def planted_extremes(
    x: ops.Array, axes: Sequence[int], greatest: bool, rng: np.random.Generator
) -> Iterator[ops.Probe]:
    length = math.prod(x.shape[axis] for axis in axes)
    if length == 1:
        return
    edges = np.array([length - 1, 0, length // 2, max(0, length - 2), 1, length // 2 - 1])
    turn = np.arange(x.size // length)
    # The last output's last element is the tensor's own tail, so it comes first in the rotation.
    backwards, what = turn[::-1], "maxima" if greatest else "minima"
    places = {"at the edges": edges[backwards % 2 * (1 + backwards // 2 % 5)]}
    if x.size <= MAX_PROBED:
        places |= {"at the other edges": edges[1 - backwards % 2], "anywhere": rng.integers(length, size=turn.size)}
    for name, where in places.items():
        minima = _planted(_background(x, rng), axes, where, _lowest(x, turn))
        yield ops.Probe(f"{what} {name}", {"x": (-minima if x.dtype.kind == "f" else ~minima) if greatest else minima})
    if x.dtype.kind == "f" and x.size <= MAX_PROBED:
        special = np.array([np.nan, -np.inf, np.inf], x.dtype)[turn % 3]
        yield ops.Probe("NaN and infinities", {"x": _planted(x.copy(), axes, places["anywhere"], special)})


def ties(x: ops.Array, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """Many elements share the greatest value. Among floats, it is zero of either sign."""
    if x.size <= MAX_PROBED:
        values = np.array([0.0, -0.0, -1, -np.inf, -np.inf] if x.dtype.kind == "f" else [1, 0, 0], x.dtype)
        yield ops.Probe("ties", {"x": values[rng.integers(values.size, size=x.shape, dtype=np.uint8)]})


def exact_sums(x: ops.Array, axes: Sequence[int], divisor: int, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """No term is zero, and the sums are small and exact in any order, so that one dropped or doubled term shows."""
    if x.dtype.kind == "f":
        order = [*(axis for axis in range(x.ndim) if axis not in axes), *axes]
        length = math.prod(x.shape[axis] for axis in axes)
        terms = odd_steps((x.size // length, length), 4, rng).reshape([x.shape[axis] for axis in order])
        yield ops.Probe("small integers", {"x": terms.transpose(np.argsort(order)) * UNIT}, within_a_unit(x, divisor))


def within_a_unit(x: ops.Array, divisor: int) -> ops.Tolerance:
    return stored(x.dtype.name, DIVISION + 1, UNIT / 4 / divisor)


def odd_steps(shape: Sequence[int], reach: int, rng: np.random.Generator) -> ops.Array:
    """Along axis 1, the steps between random levels that are odd and even in turn. No run sums to 4 × `reach`."""
    levels = 2 * rng.integers(-reach, reach, (shape[0], shape[1] + 1, *shape[2:]), np.int16)
    levels[:, 1::2] += 1
    return np.asarray(np.diff(levels, axis=1))


def _background(x: ops.Array, rng: np.random.Generator) -> ops.Array:
    """Values above zero, so that a reduction which starts from zero or reads padding shows."""
    if x.dtype.kind == "f":
        return np.asarray(np.abs(x) + x.dtype.type(2))
    if x.dtype == np.bool_:
        return np.ones_like(x)
    return rng.integers(1 << 8 * x.itemsize - 2, np.iinfo(x.dtype).max, x.shape, x.dtype)


def _lowest(x: ops.Array, turn: ops.Array) -> ops.Array:
    """A value below the background for each output, unlike its neighbours'."""
    if x.dtype == np.bool_:
        return np.asarray(turn[::-1] % 3 == 2)
    if x.dtype.kind != "f" and x.itemsize < 4:
        return np.asarray(1 + turn % 61, x.dtype)
    return np.asarray(1 + turn % 509 / 512 if x.dtype.kind == "f" else (1 << 24) + 1 + turn, x.dtype)


def _planted(x: ops.Array, axes: Sequence[int], places: ops.Array, values: ops.Array) -> ops.Array:
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    outputs = np.unravel_index(np.arange(places.size), [x.shape[axis] for axis in kept]) if kept else ()
    x.transpose([*kept, *axes])[(*outputs, *np.unravel_index(places, [x.shape[axis] for axis in axes]))] = values
    return x
