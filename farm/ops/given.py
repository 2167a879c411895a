"""The values of a tensor whose case fixes them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from farm.model.case import Number, Pattern, TensorSpec
from farm.ops.plan import ceil_div

Values = NDArray[np.generic]

# Upstream's defaults are not known. These are steps that its files often give.
_SIN_STEP, _COS_STEP = 0.17, 0.07


def given_values(spec: TensorSpec) -> Values:
    """For a spec that is `given`, and has passed the checks of its file."""
    dtype, count = np.dtype(spec.dtype), spec.tensor.size
    with np.errstate(over="ignore"):
        if isinstance(spec.data, Pattern):
            flat = _by_pattern(spec.data, count, dtype)
            if spec.data.nan_count:
                flat[spec.data.nan_start or 0 :][: spec.data.nan_count] = np.nan
        elif spec.data is not None:
            flat = _listed(spec.data, dtype)
        elif spec.dist == "constant":
            flat = _listed([0 if spec.value is None else spec.value], dtype).repeat(count)
        else:
            assert spec.mod
            # Both factors are under 2^32, so their product fits.
            index = np.arange(min(count, spec.mod), dtype=np.uint64)
            step = (1 if spec.step is None else spec.step) % spec.mod
            sums = index * np.uint64(step) + np.uint64(round(spec.offset or 0) % spec.mod)
            flat = _cycled((sums % np.uint64(spec.mod)).astype(dtype), count)
    return flat.reshape(spec.shape)


def _by_pattern(pattern: Pattern, count: int, dtype: np.dtype[np.generic]) -> Values:
    match pattern.kind:
        case "values" | "cycle":
            return _cycled(_listed(pattern.values or [], dtype), count)
        case "constant" | "negativeInfinity":
            return _listed(["-Infinity" if pattern.value is None else pattern.value], dtype).repeat(count)
    index = np.arange(count, dtype=np.float64)
    if pattern.kind == "linspace":
        start, end = pattern.start or 0, pattern.end or 0
        # Multiplying first keeps whole steps whole.
        return (start + (end - start) * index / max(1, count - 1)).astype(dtype)
    if pattern.kind == "fillFloat32":
        sin_step = _SIN_STEP if pattern.sin_step is None else pattern.sin_step
        cos_step = _COS_STEP if pattern.cos_step is None else pattern.cos_step
        wave = np.sin(index * sin_step) + np.cos(index * cos_step) / 2
        return ((pattern.offset or 0) + (1 if pattern.scale is None else pattern.scale) * wave).astype(dtype)
    angles = (pattern.theta_start or 0) + index * (pattern.theta_step or 0)
    return (np.cos(angles) if pattern.kind == "rotaryCos" else np.sin(angles)).astype(dtype)


def _listed(values: Sequence[Number], dtype: np.dtype[np.generic]) -> Values:
    return np.array([float(value) if isinstance(value, str) else value for value in values], dtype)


def _cycled(period: Values, count: int) -> Values:
    return np.tile(period, ceil_div(count, max(1, period.size)))[:count]
