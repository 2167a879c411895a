"""A tensor's values, from its data or its seed."""

import zlib

import numpy as np

from farm.model.case import TensorSpec
from farm.ops.operator import Array


def tensor_values(spec: TensorSpec, names: str) -> Array:
    """`names` seeds a tensor that has no seed of its own."""
    dtype = np.dtype(spec.dtype)
    if spec.given:
        given = spec.data if spec.data is not None else [0 if spec.value is None else spec.value]
        with np.errstate(over="ignore"):
            flat = np.array([float(value) if isinstance(value, str) else value for value in given], dtype)
        return flat.reshape(spec.shape) if spec.data is not None else np.full(spec.shape, flat[0], dtype)
    if spec.dist == "empty":
        return np.zeros(spec.shape, dtype)
    rng = _generator(spec, names)
    scale = 1.0 if spec.scale is None else spec.scale
    if spec.dist == "normal":
        values = rng.standard_normal(spec.tensor.size, np.float32)
    else:
        values = rng.random(spec.tensor.size, np.float32)
        values *= 2
        values -= 1
    if scale != 1:
        values *= scale
    return _in_dtype(values, dtype).reshape(spec.shape)


def within_range(values: Array, spec: TensorSpec, valid: tuple[int, int], names: str) -> Array:
    """Generated integers, kept to the range that their operator declares. Without a `scale` they spread over it."""
    if spec.given:
        return values
    if spec.scale is None and spec.dist != "empty":
        return np.asarray(_generator(spec, names).integers(*valid, values.shape, values.dtype, endpoint=True))
    return np.asarray(values.clip(*valid))


def _generator(spec: TensorSpec, names: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(names.encode()) if spec.seed is None else spec.seed)


def _in_dtype(values: Array, dtype: np.dtype[np.generic]) -> Array:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype, copy=False)
    if dtype.kind == "b":
        return values >= 0
    whole = np.floor(values.astype(np.float64))
    limits = np.iinfo(dtype.name)
    return np.clip(np.abs(whole) if dtype.kind == "u" else whole, limits.min, limits.max).astype(dtype)


def stored_dtype(dtype: str) -> np.dtype[np.generic]:
    return np.dtype("uint32" if dtype == "bool" else dtype)


def as_stored(values: Array) -> Array:
    """The array as a GPU buffer holds it: contiguous, and with a uint32 for each bool."""
    return np.asarray(values, np.uint32 if values.dtype == np.bool_ else None, order="C")
