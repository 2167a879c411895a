"""Inputs whose minimum is where a careless reduction does not look."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from farm import ops

# Few outputs can each test only one place, so small cases get more sets of inputs.
_MAX_THOROUGH_ELEMENTS = 1 << 22


def planted_minima(x: ops.Array, axes: Sequence[int], rng: np.random.Generator) -> Iterator[ops.Probe]:
    length = math.prod(x.shape[axis] for axis in axes)
    outputs = x.size // length
    if length == 1:
        return
    edges = np.array([length - 1, 0, length // 2, max(0, length - 2), 1, length // 2 - 1])
    turn = np.arange(outputs)
    # The last output's last element is the tensor's own tail, so it comes first in the rotation.
    backwards = turn[::-1]
    places = {"minima at the edges": edges[backwards % 2 * (1 + backwards // 2 % 5)]}
    if x.size <= _MAX_THOROUGH_ELEMENTS:
        places["minima at the other edges"] = edges[1 - backwards % 2]
        places["minima anywhere"] = rng.integers(length, size=outputs)
    for name, where in places.items():
        yield ops.Probe(name, {"x": _planted(_background(x, rng), axes, where, _lowest(x, turn))})
    if x.dtype.kind == "f" and x.size <= _MAX_THOROUGH_ELEMENTS:
        special = np.array([np.nan, -np.inf, np.inf], x.dtype)[turn % 3]
        yield ops.Probe("NaN and infinities", {"x": _planted(x.copy(), axes, places["minima anywhere"], special)})


def _background(x: ops.Array, rng: np.random.Generator) -> ops.Array:
    """Values above zero, so that a reduction which starts from zero or reads padding shows."""
    if x.dtype.kind == "f":
        return np.asarray(np.abs(x) + x.dtype.type(2))
    return np.ones_like(x) if x.dtype == np.bool_ else rng.integers(1 << 30, np.iinfo(x.dtype).max, x.shape, x.dtype)


def _lowest(x: ops.Array, turn: ops.Array) -> ops.Array:
    """A value below the background for each output, unlike its neighbours'."""
    if x.dtype == np.bool_:
        return np.asarray(turn[::-1] % 3 == 2)
    return np.asarray(1 + turn % 509 / 512 if x.dtype.kind == "f" else (1 << 24) + 1 + turn, x.dtype)


def _planted(x: ops.Array, axes: Sequence[int], places: ops.Array, values: ops.Array) -> ops.Array:
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    outputs = np.unravel_index(np.arange(places.size), [x.shape[axis] for axis in kept]) if kept else ()
    x.transpose([*kept, *axes])[(*outputs, *np.unravel_index(places, [x.shape[axis] for axis in axes]))] = values
    return x
